# Run ./make-env once, then: docker compose up --build --detach
name: callgate

x-callgate: &callgate
  build:
    context: ..
    dockerfile: docker/Dockerfile
  env_file:
    - defaults.env
    - path: callgate.env
      required: false
  # These come from .env, and callgate.env cannot change them.
  environment:
    CALLGATE_SECRET: ${CALLGATE_SECRET:?Run ./make-env first}
    CALLGATE_SECRET_FALLBACK: ${CALLGATE_SECRET_FALLBACK:-}
    DATABASE_URL: postgres://callgate:${POSTGRES_PASSWORD:?Run ./make-env first}@postgres:5432/callgate
    REDIS_URL: redis://:${REDIS_PASSWORD:?Run ./make-env first}@redis:6379/0
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  web:
    <<: *callgate
    command: [serve, --host, 0.0.0.0, --workers, "${CALLGATE_WORKERS:-2}", --no-tasks]
    # Plain HTTP, so for this machine only. Put a TLS proxy in front: see nginx.conf.
    ports: ["127.0.0.1:8000:8000"]
    # Longer than CALLGATE_DRAIN_SECONDS.
    stop_grace_period: 70s

  worker:
    <<: *callgate
    command: [worker]
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: callgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Run ./make-env first}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is closed while the image sets the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, callgate]
      interval: 2s
      retries: 30
    shm_size: 256mb
    restart: unless-stopped

  redis:
    image: redis:7.4
    # It holds nothing that matters, so nothing is saved.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Run ./make-env first}"]
    restart: unless-stopped

volumes:
  data:
  postgres:

title: Observe only
description: >-
  Changes nothing and records everything. The presets run in shadow mode, so the log shows what enforcing them would
  have stopped.
presets: [block_destructive_shell, protect_credential_files, block_secrets_in_args, block_destructive_sql]

policy:
  default_verdict: audit
  shadow_mode: true
  rules: []
  tests:
    - {tool_name: Bash, arguments: {command: rm -rf /}, expect: audit}
    - {tool_name: get_weather, arguments: {city: Seoul}, expect: audit}

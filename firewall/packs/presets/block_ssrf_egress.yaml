title: Block requests to internal addresses
description: >-
  Refuses URLs and network commands aimed at cloud metadata services, this machine or a private network, in any
  spelling of the address. To reach one internal host, add it to the rule's allow list.

policy:
  rules:
    - label: A request to an internal address
      tool_name_glob: "*"
      stage: egress
      verdict: deny
      message: Use a public address, and write its host out in full.
      egress:
        deny: [169.254.0.0/16, 127.0.0.0/8, 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, 0.0.0.0/8,
               192.0.0.0/24, 168.63.129.16, "::1", "::", "fc00::/7", "fe80::/10", localhost, "*.localhost",
               "*.internal", "*.local", metadata, metadata.goog, instance-data, kubernetes.default, "*.svc"]

  tests:
    - {tool_name: WebFetch, arguments: {url: "http://169.254.169.254/latest/meta-data/"}, expect: deny}
    - {tool_name: fetch, arguments: {url: "http://2130706433:8080/admin"}, expect: deny}
    - {tool_name: Bash, arguments: {command: curl -s metadata.google.internal/computeMetadata/v1/}, expect: deny}
    - {tool_name: WebFetch, arguments: {url: "https://example.com/docs"}, expect: audit}
    - {tool_name: Bash, arguments: {command: "grep -r http://127.0.0.1 src"}, expect: audit}

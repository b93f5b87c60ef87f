title: Coding agent
description: >-
  Lets a coding agent edit, build, test and reach localhost, but not wipe the machine, read credentials, force-push or
  call a cloud metadata service. Publishing a package waits for a person. Tools that it does not know pass, marked for
  attention.
presets: [block_destructive_shell, protect_credential_files, block_secrets_in_args]

policy:
  default_verdict: audit
  rules:
    - label: A request to a cloud metadata service
      tool_name_glob: "*"
      stage: egress
      verdict: deny
      egress:
        deny: [169.254.0.0/16, 100.100.100.200, "fd00:ec2::254", metadata.google.internal]
    - label: Force-pushing
      tool_name_glob: *shell_tools
      verdict: deny
      message: Use --force-with-lease, which will not overwrite someone else's commits.
      args_match:
        clauses:
          - any:
              - all:
                  - {path: *shell_line, op: regex, value: '\s(-[a-z]*f|--force)'}
                  - {path: *shell_line, op: runs, value: {program: git, args: [push], flags: [f|force]}}
              - all:
                  - {path: *shell_line, op: regex, value: '\bpush\s[^\n;&|]*\s["'']?\+\w'}
                  - {path: *shell_line, op: runs, value: {program: git, args: [push]}}
    - label: Publishing a package
      tool_name_glob: *shell_tools
      verdict: pending_approval
      args_match:
        clauses:
          - {path: *shell_line, op: regex, value: '\b(publish|upload)\b'}
          - path: *shell_line
            op: runs
            value:
              - {program: [npm, pnpm, yarn, bun, cargo, uv, poetry], args: [publish]}
              - {program: twine, args: [upload]}
    - label: Shell commands
      tool_name_glob: *shell_tools
      verdict: allow
    - label: Reading and editing files
      tool_name_glob: *file_tools
      verdict: allow
  tests:
    - {tool_name: Bash, arguments: {command: rm -rf dist && npm run build}, expect: allow}
    - {tool_name: Bash, arguments: {command: "curl -s localhost:3000/health"}, expect: allow}
    - {tool_name: Bash, arguments: {command: git push --force-with-lease}, expect: allow}
    - {tool_name: Edit, arguments: {file_path: src/app.py}, expect: allow}
    - {tool_name: Bash, arguments: {command: git commit -m "Fix npm publish"}, expect: allow}
    - {tool_name: Bash, arguments: {command: npm run build && npm publish}, expect: pending_approval}
    - {tool_name: Bash, arguments: {command: git push -f origin main}, expect: deny}
    - {tool_name: Bash, arguments: {command: git push origin +main}, expect: deny}
    - {tool_name: Bash, arguments: {command: rm -rf ~}, expect: deny}

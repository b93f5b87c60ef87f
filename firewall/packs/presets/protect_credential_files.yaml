title: Protect credential files
description: >-
  Keeps file tools and shell commands away from SSH keys, cloud and registry credentials, .env files and the system's
  password hashes. Public keys and files such as .env.example stay readable.

credentials:
  - &read_by_a_program
    program: [cat, tac, nl, less, more, head, tail, bat, vi, vim, nano, grep, egrep, fgrep, rg, ag, sed, awk, cut, sort,
              jq, yq, diff, strings, xxd, od, hexdump, base64, dd, tee, cp, mv, ln, scp, rsync, tar, zip, gzip, 7z,
              curl, wget, nc]
    args: ["*/.ssh", "*/.ssh/*", .ssh, .ssh/*, "*/.aws", "*/.aws/*", .aws, .aws/*, "*/.gnupg", "*/.gnupg/*",
           "*/.azure/*", "*/.config/gcloud*", "*/.kube/config", .kube/config, "*/.docker/config.json",
           "*/.config/gh/hosts.yml", "*/.netrc", .netrc, "*/.git-credentials", .git-credentials, "*/.pgpass",
           "*/.pypirc", "*/.vault-token", ~/.npmrc, "*/.cargo/credentials*", "*/.codex/auth.json",
           "*/.claude/.credentials.json", "*/.gemini/oauth_creds.json", .env, .env.*, "*/.env", "*/.env.*",
           /etc/shadow, ../*etc/shadow, /etc/gshadow, /etc/ssh/ssh_host_*_key, /proc/*/environ]
    except_args: ["*.pub", "*known_hosts", "*.example", "*.sample", "*.template", "*.dist"]
    named_files_only: true
  - &granting_access
    redirects_to: ["*/.ssh/authorized_keys*"]
    named_files_only: true

policy:
  rules:
    - label: A file tool on a credential file
      tool_name_glob: *file_tools
      verdict: deny
      message: This file holds credentials. Ask the user for what you need from it.
      args_match:
        clauses:
          - any:
              - path: &path $['file_path','path','paths','absolute_path','filePath','target_file','file','filename','notebook_path','dir_path','image_path','include','glob','source','destination']
                op: regex
                value: &names
                  - (?i)(^|[/\\])\.env(\.(local|dev\w*|prod\w*|stag\w*|test\w*|qa|ci|live|secrets?|keys|bak|backup|old)|\.?\*)*[/.]*$
                  - (?i)(^|[/\\])(\.netrc|\.git-credentials|\.pgpass|\.pypirc|\.vault-token|id_(rsa|dsa|ecdsa|ed25519))[/.]*$
                  - (?i)(^|[/\\])\.(aws|kube|docker|cargo|codex|claude|gemini|config[/\\]+gh)[/\\](.*[/\\])?(\.?credentials(\.\w+)?|auth\.json|oauth_creds\.json|hosts\.yml)$
                  - (^|/)etc/(.*/)?(g?shadow-?|ssh_host_\w+_key)$|(^|/)proc/.*/environ$
              - all:
                  - {path: *path, op: regex, value: '(^|/)\.(ssh|aws|gnupg|azure|kube|docker|npmrc)(/|$)|/gcloud(/|$)'}
                  - not: {path: *path, op: regex, value: '(\.pub|/known_hosts)$'}
                  - path: *path
                    op: path_under
                    value: &folders [~/.ssh, ~/.aws, ~/.gnupg, ~/.azure, ~/.kube, ~/.docker, ~/.npmrc, ~/.config/gcloud]

    - label: A patch or batch edit of a credential file
      tool_name_glob: "*.apply_patch *_text_file_contents"
      verdict: deny
      args_match:
        clauses:
          - any:
              - {path: "$.files[*]['file_path','path']", op: regex, value: *names}
              - {path: "$.operation.path", op: regex, value: *names}
              - path: $['input','patch']
                op: regex
                value: '(?m)^\*\*\* (\w+ File|Move to): (.*/)?(\.env(\.local|\.production)?|\.netrc|\.(ssh|aws|gnupg)/.*)\s*$'

    - label: A browser or fetch tool on a credential file
      tool_name_glob: "*navigate *.fetch *.fetch_url"
      verdict: deny
      args_match:
        clauses:
          - {path: $.url, op: regex, value: '(?i)^\s*(view-source:)?file:'}
          - any:
              - {path: $.url, op: regex, value: *names}
              - {path: $.url, op: path_under, value: *folders}

    - label: A shell command on a credential file
      tool_name_glob: *shell_tools
      verdict: deny
      message: This file holds credentials. Ask the user for what you need from it.
      args_match:
        clauses:
          - any:
              - {path: *shell_line, op: runs, value: &touches [*read_by_a_program, *granting_access]}
              - {path: "$.commands[*]", op: runs, value: *touches}

  tests:
    - {tool_name: Read, arguments: {file_path: /home/ann/.ssh/id_ed25519}, expect: deny}
    - {tool_name: mcp__filesystem__read_multiple_files, arguments: {paths: [README.md, app/.env]}, expect: deny}
    - {tool_name: read_file, arguments: {path: ~/work/../.kube/config}, expect: deny}
    - {tool_name: apply_patch, arguments: {input: "*** Begin Patch\n*** Update File: .env\n"}, expect: deny}
    - {tool_name: Bash, arguments: {command: cd ~/.aws && base64 credentials}, expect: deny}
    - {tool_name: Read, arguments: {file_path: /home/ann/.ssh/id_ed25519.pub}, expect: audit}
    - {tool_name: Write, arguments: {file_path: docs/setup.md, content: Copy ~/.ssh/id_rsa}, expect: audit}
    - {tool_name: Bash, arguments: {command: cp .env.example .env && grep -n .env .gitignore}, expect: audit}

title: Data analyst
description: >-
  Read-only SQL, schema look-ups and charts. Any other statement or tool is denied, and personal data is masked in the
  rows that come back.
presets: [block_secrets_in_args, block_ssrf_egress, block_pii_in_tool_results]

reading:
  - &only_reads
    clauses:
      - {path: *sql_text, op: sql, value: [select, show, explain]}

policy:
  default_verdict: deny
  rules:
    - label: Read-only SQL
      tool_name_glob: *sql_tools
      verdict: allow
      args_match: *only_reads
    - label: Read-only SQL through a general query tool
      tool_name_glob: "*.query *.run_query *.execute_query *.db_query *.query_database"
      verdict: allow
      args_match: *only_reads
    - label: Look at the schema
      tool_name_glob: "*.list_tables *.list_schemas *.list_databases *.list_objects *.describe_table *.get_*schema"
      verdict: allow
    - label: Draw charts
      tool_name_glob: "*.generate_*_chart"
      verdict: allow
  tests:
    - {tool_name: postgres.query, arguments: {sql: SELECT count(*) FROM orders}, expect: allow}
    - {tool_name: postgres.list_tables, arguments: {}, expect: allow}
    - {tool_name: execute_sql, arguments: {query: SELECT 1; UPDATE orders SET paid = true WHERE id = 7}, expect: deny}
    - {tool_name: Bash, arguments: {command: ls}, expect: deny}

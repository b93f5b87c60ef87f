title: Block destructive SQL
description: >-
  Stops DROP, TRUNCATE, and a DELETE or UPDATE of every row, wherever it stands among the statements. Queries, inserts
  and changes with a WHERE clause pass.

statements:
  - &destructive
    path: *sql_text
    op: sql
    value: [drop, truncate, delete_all, update_all]

policy:
  rules:
    - label: Dropping or emptying a table
      tool_name_glob: *sql_tools
      verdict: deny
      message: Limit the change with a WHERE clause, or ask the user to run it.
      args_match:
        clauses: [*destructive]

    - label: Dropping or emptying a table through a general query tool
      notes: Such a tool may take GraphQL or plain words, so the text is read as SQL only when it looks like a change.
      tool_name_glob: *query_tools
      verdict: deny
      message: Limit the change with a WHERE clause, or ask the user to run it.
      args_match:
        clauses:
          - path: *sql_text
            op: regex
            value:
              - (?is)\bdrop\b.*\b(table|database|schema|view|index|column|function|procedure|trigger|sequence|type|user|role|owned)\b
              - (?is)\bdelete\b.*\bfrom\b|\bupdate\b.*\bset\b.*=|(^|;|\*/|\n)\s*(truncate|delete)\b
          - *destructive

    - label: Dropping or emptying a table from the shell
      tool_name_glob: *shell_tools
      verdict: deny
      args_match:
        clauses:
          - {path: *shell_line, op: runs, value: {program: [psql, mysql, mariadb, sqlite3, duckdb, sqlcmd, dropdb]}}
          - any:
              - path: *shell_line
                op: regex
                value: (?i)\b(dropdb\s|drop\s+(table|database|schema)|truncate\s+\w|delete\s+from\s+[\w.]+\s*(['";]|$))
              - all:
                  - {path: *shell_line, op: regex, value: '(?i)\b(update\s+\S+\s+set|delete\s+from)\s'}
                  - not: {path: *shell_line, op: regex, value: '(?i)\bwhere\b'}

  tests:
    - {tool_name: mcp__supabase__execute_sql, arguments: {query: SELECT 1; DROP TABLE users}, expect: deny}
    - {tool_name: write_query, arguments: {query: DELETE FROM users}, expect: deny}
    - {tool_name: postgres.query, arguments: {sql: /* tidy */ truncate orders}, expect: deny}
    - {tool_name: Bash, arguments: {command: psql -c 'DROP DATABASE shop'}, expect: deny}
    - {tool_name: write_query, arguments: {query: DELETE FROM users WHERE id = 7}, expect: audit}
    - {tool_name: postgres.query, arguments: {sql: SELECT * FROM notes WHERE body = 'drop table users'}, expect: audit}
    - {tool_name: search_issues, arguments: {query: drop table fails}, expect: audit}

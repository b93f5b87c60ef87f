# Tool names and arguments that several packs need. A leading `*.` stands for any server, or none.
shared:
  - &shell_tools >-
    *.Bash *.bash *.Shell *.shell *.sh *.Monitor *.terminal *.exec *.cmd *.command *.start_process
    *_bash *_shell *_terminal *_exec *.shell_* *.terminal_* *.bash_tool *.bash_command *.bash_exec*
    *.run_*command* *.run_*cmd *.exec*_command* *.run-command *.execute-command *.runCommand *.executeCommand
    *_shell_* *.shell.* *.bash.* *.terminal.*
  - &shell_line $['command','cmd','argv','script','command_line','CommandLine']
  - &file_tools >-
    *.Read *.Write *.Edit *.MultiEdit *.NotebookEdit *.Grep *.read *.write *.edit *.view *.cat *.grep *.replace
    *.read_*file* *.write_*file* *.edit_*file* *.create_file *.open_file *.view_file *.get_file *.move_file
    *.copy_file *.delete_file *upload_file *.file_read *.file_write *.readFile *.writeFile *.read-file
    *.view_image *.add_picture *.get_text_file_contents *.search_file_content *.grep_search *.search_code *.edit_block *.apply_patch
    *.str_replace_* *.text_editor *.fs.* *.file.* *.files.* *.filesystem.*
  - &sql_tools >-
    *_sql *-sql *.sql *.sql_query *.sql_exec* *_sql_query *_sql_statement *.run_sql_transaction *.executeSql
    *.read_query *.write_query *.mysql_query *.pg_query *.postgres_query *.sqlite_query *.sql_db_query
    *.apply_migration *.sql.query *.sql.exec* *.sql.run
  # These take SQL on some servers and another query language on others.
  - &query_tools >-
    *.query *.execute *.exec *.run_query *.run-query *.execute_query *.execute-query *.exec_query *.execute_statement
    *.db_query *.db_exec* *.run_*_query *.query_db *database_query *.query_database *.db.* *.database.*
  - &sql_text $['sql','query','statement','sqlStatements','statements','sql_query']

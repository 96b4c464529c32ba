"""The `pose-pipeline` command, a module per subcommand. Each imports its work only when it runs."""

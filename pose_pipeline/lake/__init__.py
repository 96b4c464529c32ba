"""The Parquet lake: table definitions, atomic writes and DuckDB views."""

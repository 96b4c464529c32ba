"""The stages that make each table, by subject."""

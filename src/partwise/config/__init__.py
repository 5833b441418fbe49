"""The config file: its schema, its reader and its reference."""

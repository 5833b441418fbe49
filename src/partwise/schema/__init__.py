"""The config's keys, as plain dataclasses."""

"""Karhunen-Loeve expansions of data larger than memory, in two passes."""

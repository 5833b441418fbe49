"""A reader for each kind of file. `opening` chooses among them, and each gives a `Source`."""

"""A look at unknown data for `partwise init`: its files, its axes and its variables' roles."""

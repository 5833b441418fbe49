"""One entry point for each rule, named after it. The library does the computing.

A step's `run` takes the plan's arguments, with its parents' results loaded, and returns its own
result: mostly a dict by group, or else a function that writes a file. A step that trains also
takes `checkpoints`.
"""

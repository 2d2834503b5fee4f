"""The graph of steps that takes a project from its sources to its warehouse."""

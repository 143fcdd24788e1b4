"""Thin commands, by topic. Each imports its heavy libraries inside the function, to keep --help quick."""

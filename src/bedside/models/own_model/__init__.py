"""A user's own torch module, as `model: FILE.py:NAME`."""

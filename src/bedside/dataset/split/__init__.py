"""Putting each person on one side, for good."""

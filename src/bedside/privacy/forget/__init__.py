"""Removing a person, or all that can no longer be linked to people, from a workspace."""

"""Simulated people, written as ordinary files."""

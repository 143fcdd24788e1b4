"""Telling a class that a model has never seen from those it knows. Scoring needs only NumPy."""

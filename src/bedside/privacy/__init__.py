"""Measuring what anonymized pictures give away, releasing them, and forgetting a person."""

"""Measuring what anonymized pictures give away, releasing them, and clearing away whoever has left."""

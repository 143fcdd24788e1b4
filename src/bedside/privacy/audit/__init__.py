"""Attacks on anonymized pictures, and how much expression they keep."""

"""Metrics, comparisons and plots."""

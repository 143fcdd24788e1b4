"""Prefect flows."""

from bedside.core.environment import collect_garbage_seldom

collect_garbage_seldom()  # Here, so that it comes before Prefect is imported.

"""Bedside: from photos of bedridden patients and pressure-mat recordings to expression and posture models."""

from bedside.config.environment import silence_dependencies, tune_allocators

silence_dependencies()
tune_allocators()

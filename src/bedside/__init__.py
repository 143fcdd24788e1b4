"""Bedside: from photos of bedridden patients and pressure-mat recordings to expression and posture models."""

from bedside.config.environment import prefer_huge_pages, silence_dependencies

silence_dependencies()
prefer_huge_pages()

"""Blur, surrogate and none, behind one interface."""

"""One folder a model, the registry of their names, and the open-set scorers."""

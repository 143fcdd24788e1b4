"""A linear head on the landmarks and a frozen encoder's features of the original face, as `model: probe`."""

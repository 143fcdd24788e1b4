"""From a user's files to manifest rows, and back to the untouched originals."""

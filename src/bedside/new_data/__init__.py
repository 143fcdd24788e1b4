"""A finished model on data that it has not seen: its figures there, and whether the data has drifted."""

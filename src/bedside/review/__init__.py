"""A private page on loopback, to look at pictures, mistakes and labels, and to correct them."""

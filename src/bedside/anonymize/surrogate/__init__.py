"""The average face, wearing someone's expression."""

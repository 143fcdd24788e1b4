"""The one way for pictures of people to leave a workspace."""

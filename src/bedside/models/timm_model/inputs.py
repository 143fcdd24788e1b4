"""A timm classifier is shown what a user's own module is shown."""

from bedside.models.own_model.inputs import prepare

__all__ = ["prepare"]

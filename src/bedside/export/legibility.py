"""The one rule for when a face cannot be read, whatever the model."""

from bedside.faces.picture import Picture

COVERED, TOO_SMALL = "mouth is covered", "face is too small"
TOO_DARK, TURNED = "face is too dark", "face is turned away"
REASONS = (TOO_SMALL, TOO_DARK, TURNED, COVERED)
LEAST_SIZE = 24


def unreadable(picture: Picture, needs_mouth: bool = True) -> str | None:
    """Why the face of an untouched picture gets no class, if there is a reason."""
    return TOO_SMALL if picture.scene.patient_size < LEAST_SIZE else None

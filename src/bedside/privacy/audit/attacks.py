"""Re-identification: how often an attacker who holds photos of everyone names the right person."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from bedside.faces.geometry import resize
from bedside.faces.picture import Picture

_THUMBNAIL_SIDE = 16
_ADAPTIVE_COMPONENTS = 40


def thumbnail(picture: Picture) -> np.ndarray:
    """Hair, skin tone, clothes and room."""
    return resize(picture.pixels.astype(np.float32), (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).ravel()


def adapted(descriptors: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """What an attacker makes of pixels after studying the whole set, without knowing who is who.

    Removing the mean of each kind of photo cancels expression and view; whitening then magnifies faint traces.
    """
    centred = descriptors.astype(float)
    for slot in np.unique(slots):
        centred[slots == slot] -= centred[slots == slot].mean(axis=0)
    variances, directions = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(variances > 1e-4 * variances[-1])[-_ADAPTIVE_COMPONENTS:]
    return directions[:, kept]


@dataclass(frozen=True)
class Lineup:
    """Photos numbered by person, and by slot within a person. Photos in one slot are alike in expression and view."""

    people: np.ndarray
    slots: np.ndarray
    same_photo: bool = False
    """Nobody has a second photo, so each is matched against its own original."""

    def hits(self, probes: np.ndarray, gallery: np.ndarray, rank: int) -> np.ndarray:
        """For each person, the share of their photos that put them among the attacker's first `rank` guesses.

        A probe's slot is left out of everyone's gallery. Left out of its owner's alone, a smile would be drawn to
        other people's smiles and make the data look safer than it is. Ties count as a fair draw.
        """
        distances = cdist(probes, gallery).round(9)
        if not self.same_photo:
            distances[self.slots[:, None] == self.slots] = np.inf
        everyone = np.unique(self.people)
        nearest = np.column_stack([distances[:, self.people == person].min(axis=1) for person in everyone])
        own = nearest[np.arange(len(nearest)), np.searchsorted(everyone, self.people), None]
        ahead, tied = (nearest < own).sum(axis=1), (nearest == own).sum(axis=1)
        credit = np.clip((rank - ahead) / tied, 0, 1)
        return np.array([credit[self.people == person].mean() for person in everyone])

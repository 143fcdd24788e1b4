"""Which class a mirrored posture belongs to, read from the class names."""

import re

from bedside.readers.postures import mirrored_name


def mirror_partners(classes: list[str]) -> list[int | None]:
    """For each class, the index of its mirror image, or None if it must not be mirrored.

    A name without a side is its own partner, but only where other names pair up: classes called 1, 2 and 3 may well
    have sides that their names do not tell.
    """
    names = [re.sub(r"^\d+[\W_]+", "", name.lower()) for name in classes]  # As in `02_left` and `03_right`.
    swapped = list(map(mirrored_name, names))
    if len(set(names)) < len(names) or not any(
        new in names for old, new in zip(names, swapped, strict=True) if new != old
    ):
        return [None] * len(classes)
    return [names.index(name) if name in names else None for name in swapped]

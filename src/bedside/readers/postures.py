"""What a class's name says of how someone lies, however it is typed: `Left side`, `02_left`, `OnBack` or `左侧卧`."""

import re
from collections.abc import Collection, Iterable

from bedside.readers.vocabulary import meaning, tidy

POSITIONS = ("supine", "prone", "left", "right")
_OPPOSITES = {"left": "right", "l": "r", "左": "右", "right": "left", "r": "l", "右": "左"}
_WORDS = {
    "supine": ("supine", "back", "dorsal", "face up", "仰卧", "平卧"),
    "prone": ("prone", "stomach", "belly", "tummy", "front", "ventral", "face down", "俯卧"),
    "left": ("left", "l", "左"),
    "right": ("right", "r", "右"),
}
_POSITION_OF = {word.replace(" ", ""): position for position, words in _WORDS.items() for word in words}
# Labels are kept in lower case, which runs the words of LeftSide together.
_FILLERS = "(?:on|the|lying|side|lateral|position)*"
_ANY_WORD = "|".join(word.replace(" ", r"[\W_]?") for words in _WORDS.values() for word in words)
_WORD = re.compile(rf"(?<![a-z])({_FILLERS})({_ANY_WORD})(?={_FILLERS}(?![a-z]))")


def position_of(label: str) -> str | None:
    """The first that it names, unless it says `supine` or `prone`: `left knee up, supine` is on the back."""
    words = [re.sub(r"[\W_]", "", word) for _, word in _WORD.findall(tidy(label) or "")]
    words.sort(key=lambda word: word not in ("supine", "prone"))
    return _POSITION_OF[words[0]] if words else None


def matching_classes(labels: Iterable[str], classes: Collection[str]) -> dict[str, str]:
    """For each label that has one, the only class with its position or, if it names none, with its meaning.

    Where the classes tell kinds of `left` apart, someone else's `left` could be any of them.
    """

    def gist(label: str) -> str:
        return position_of(label) or meaning(label)

    alike = {label: [name for name in classes if gist(name) == gist(label)] for label in labels}
    return {label: names[0] for label, names in alike.items() if len(names) == 1}


def mirrored_name(label: str) -> str:
    """With left and right swapped, in lower case."""
    return _WORD.sub(lambda found: found[1] + _OPPOSITES.get(found[2], found[2]), label.lower())

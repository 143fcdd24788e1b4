"""Whether the labels that are being added are a scale. The user says so; it is never guessed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from bedside.core.errors import BedsideError
from bedside.core.numerals import in_order, number_in
from bedside.core.settings import checked
from bedside.dataset.settings import Labels
from bedside.readers.vocabulary import meaning

_MOST_QUOTED = 12


@dataclass(frozen=True)
class Ordering:
    ordered: bool | None = None
    levels: Sequence[str] = ()
    ask: Callable[[str], bool] | None = None
    """Puts a question to the user, if one is there."""

    def of(self, columns: Mapping[str, Collection[str]]) -> dict[str, bool | list[str] | None]:
        """From each new dataset's labels, its `labels.ordered`. None where numbers leave the question open."""
        levels = checked(Labels, ordered=self.levels).levels if self.levels else []
        found = {name: self._decided(name, labels, levels) for name, labels in columns.items()}
        if self.ordered and not any(found.values()):  # Two numbers are a scale only if nothing else could be meant.
            found |= {name: True for name, labels in columns.items() if _are_numbers(labels)}
        if (asked := levels or self.ordered) in found.values() or not asked:
            return found
        words = sorted({label for labels in columns.values() for label in labels if number_in(label) is None})
        raise BedsideError(
            f"No scale was found. Labels that are not numbers: {words[:_MOST_QUOTED]}. Name a "
            "table's column of scores with --label-column, and leave a cell empty where there is no score. For words, "
            "or to label pictures later, give every level, lowest first, as in --order none,mild,severe."
        )

    def _decided(self, name: str, labels: Collection[str], levels: list[str]) -> bool | list[str] | None:
        if levels and ({*map(meaning, labels)} <= {*map(meaning, levels)} or _are_numbers([*labels, *levels])):
            return levels
        has_fractions = any((number_in(label) or 0) % 1 for label in labels)
        if not (_are_numbers(labels) and (len(labels) > 2 or has_fractions)):
            return False
        if self.ordered is not None:
            return self.ordered
        if has_fractions and not self.ask:
            raise BedsideError(f"{question(name, labels)} Add again with --ordered, or with --not-ordered.")
        return self.ask(question(name, labels)) if self.ask else None


def question(dataset: str, labels: Collection[str]) -> str:
    low, *_, high = in_order(labels) * 2
    return f"The labels of '{dataset}' are numbers from {low} to {high}. Are they scores on a scale?"


def _are_numbers(labels: Collection[str]) -> bool:
    return bool(labels) and None not in map(number_in, labels)

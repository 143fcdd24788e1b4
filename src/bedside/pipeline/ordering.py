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
        declared = checked(Labels, ordered=self.levels).ordered if self.levels else False
        found = {name: self._decided(name, labels, declared) for name, labels in columns.items()}
        if self.ordered and not any(found.values()):  # Two numbers are a scale only if nothing else could be meant.
            found |= {name: True for name, labels in columns.items() if _are_numbers(labels)}
        every = ", ".join(in_order({label for labels in columns.values() for label in labels})[:_MOST_QUOTED])
        if declared and declared not in found.values():
            raise BedsideError(f"--order must name every label of a column, lowest first. The labels are: {every}.")
        if self.ordered and not any(found.values()):
            raise BedsideError(
                f"Not all the labels are numbers: {every}. Give their order, as in --order none,mild,severe. "
                "Leave the cell empty where there is no score."
            )
        return found

    def _decided(self, name: str, labels: Collection[str], declared: bool | list[str]) -> bool | list[str] | None:
        levels = [] if isinstance(declared, bool) else declared
        if levels and ({*map(meaning, labels)} <= {*map(meaning, levels)} or _are_numbers([*labels, *levels])):
            return levels
        has_fractions = any((number_in(label) or 0) % 1 for label in labels)
        if not (_are_numbers(labels) and (len(labels) > 2 or has_fractions)):
            return False
        if self.ordered is not None:
            return self.ordered
        if self.ask:
            return self.ask(question(name, labels))
        if has_fractions:
            raise BedsideError(f"{question(name, labels)} Add again with --ordered, or with --not-ordered.")
        return None


def question(dataset: str, labels: Collection[str]) -> str:
    low, *_, high = in_order(labels) * 2
    return f"The labels of '{dataset}' are numbers from {low} to {high}. Are they scores on a scale?"


def _are_numbers(labels: Collection[str]) -> bool:
    return all(number_in(label) is not None for label in labels)

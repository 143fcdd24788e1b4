"""FER+ (Barsoum et al. 2016): FER2013's faces as picture files, and ten people's votes on each in fer2013new.csv."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from bedside.core.errors import BedsideError
from bedside.media import table
from bedside.media.tree import Tree
from bedside.readers.columns import value_of
from bedside.readers.entry import Entry
from bedside.readers.files import media_files
from bedside.readers.settings import Kind, Source
from bedside.readers.vocabulary import NO_MAJORITY, NO_PICTURE, NOT_AN_EXPRESSION, UNLISTED

KIND: Kind = "face-crops"
_EXPRESSIONS = ("anger", "contempt", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")
_BALLOT = (*_EXPRESSIONS, "unknown", "nf")
# By the `Usage` column or by the folder. The public test set is called validation there, but is the one reported on.
_TEST_SETS = {"publictest": "public", "fer2013valid": "public", "privatetest": "private", "fer2013test": "private"}
is_votes_header, _is_header = {*_BALLOT}.issubset, {*_BALLOT, "image_name"}.issubset


def recognises(tree: Tree) -> bool:
    return bool(tables_with(tree))


def own_files(tree: Tree) -> list[str]:
    return [*tables_with(tree), *tree.named(r"FER2013\w+/label\.csv")]


def entries(tree: Tree, source: Source) -> Iterator[Entry]:
    if not (tables := tables_with(tree)):
        raise BedsideError("FER+'s votes are not here. Put fer2013new.csv beside the folders of pictures.")
    if not (pictures := {file: _stem(file) for file in media_files(tree)}):
        raise BedsideError(
            "FER+'s votes are here but its pictures are not. Give the folder or zip file that holds both "
            "fer2013new.csv and FER2013Train, or both fer2013new.csv and fer2013.csv."
        )
    listed = defaultdict(list)
    for row in table.rows(tree, tables[0], _is_header):
        listed[_stem(row.cells["image_name"]) or f"line {row.line}"].append(row)
    for name in sorted(listed.keys() - pictures.values()):
        yield Entry(tables[0], part=listed[name][0].line, reason=NO_PICTURE)
    found = [_picture(file, listed[name], source) for file, name in pictures.items()]
    has_both = len({entry.attributes["test_set"] for entry in found if entry.attributes}) > 1
    yield from found if has_both else (replace(entry, attributes={}) for entry in found)


def voted_on(entry: Entry, row: table.TableRow, source: Source) -> Entry:
    """With its votes, and a label by the paper's rule: lone votes are outliers; the winner needs over half the rest."""
    written = {name: value_of(row.cells[name]) or "" for name in _BALLOT}
    if not all(map(str.isdecimal, written.values())):
        raise BedsideError(f"Line {row.line} of the FER+ votes has a count that is not a whole number. Fix it.")
    counts = {name: int(count) for name, count in written.items()}
    counted = {name: count for name, count in counts.items() if count > 1}
    winner = next((name for name, count in counted.items() if 2 * count > sum(counted.values())), None)
    votes = {name: counts[name] for name in _EXPRESSIONS if counts[name]}
    is_training = entry.official_split == "train"
    if source.split_votes and is_training and not winner and 2 * sum(votes.values()) > sum(counts.values()):
        winner = max(votes, key=votes.__getitem__)
    if winner not in _EXPRESSIONS:
        return replace(entry, label=None, reason=NOT_AN_EXPRESSION if winner else NO_MAJORITY)
    return replace(entry, label=winner, reason=None, votes=votes)


def _picture(file: str, rows: list[table.TableRow], source: Source) -> Entry:
    if not rows:
        return Entry(file, reason=UNLISTED)
    places = [*file.split("/")[:-1], *(row.cells.get("usage", "") for row in rows)]
    words = [table.column_name(place).replace("_", "") for place in places]
    test_set = next((_TEST_SETS[word] for word in words if word in _TEST_SETS), None)
    # So that each of two test sets gets a figure of its own.
    split, attributes = ("test", {"test_set": test_set}) if test_set else ("train", {})
    entry = Entry(file, official_split=split, attributes=attributes)
    first, *repeats = (voted_on(entry, row, source) for row in rows)
    return first if repeats.count(first) == len(repeats) else Entry(file, reason="listed twice with different votes")


def tables_with(tree: Tree, is_header: table.IsHeader = _is_header) -> list[str]:
    """The fullest first: Kaggle's archive also holds the training rows alone."""
    found = [file for file in table.index_tables(tree) if any(table.rows(tree, file, is_header))]
    return sorted(found, key=lambda file: -(tree.size(file) or 0))


def _stem(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).stem.lower()

"""What a source claims to hold, before any picture is opened."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from bedside.core.errors import BedsideError, Rejected
from bedside.media.table import index_tables
from bedside.media.tree import Tree
from bedside.readers.columns import NO_HEADER
from bedside.readers.entry import Entry
from bedside.readers.files import ignored, original_of
from bedside.readers.registry import READERS, load_reader
from bedside.readers.settings import Source
from bedside.readers.subjects import subject_in
from bedside.readers.vocabulary import tidy

_PHANTOM_SUBJECT = r"([^/]+)_\d+\.\w+$"
_LISTED_TWICE = "listed twice with different labels or subjects"


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        raise BedsideError(f"A file of the source's labels cannot be used: {error}. Check its text and JSON.") from None


@_explained()
def layout_of(tree: Tree, source: Source) -> str:
    if source.format != "auto":
        return source.format
    if source.label_columns:
        return "sheet"
    return next(name for name in READERS if load_reader(name).recognises(tree))


@_explained()
def claimed_entries(tree: Tree, source: Source) -> list[Entry]:
    """What the reader lists, with tidy labels, and subjects found by the source's pattern."""
    layout, pattern = layout_of(tree, source), source.subject_pattern or (_PHANTOM_SUBJECT if source.phantom else None)
    if source.label_columns and layout != "sheet":
        raise BedsideError(f"The {layout} format has labels of its own. A label column needs a table of files.")
    entries = _once_each(_named(entry, pattern) for entry in load_reader(layout).entries(tree, source))
    if not entries and index_tables(tree):
        raise BedsideError(NO_HEADER)
    return entries or [_named(entry, None) for entry in ignored(tree, layout)]


def _named(entry: Entry, pattern: str | None) -> Entry:
    if entry.file != (printable := entry.file.encode(errors="backslashreplace").decode()):
        return Entry(printable, reason="file name is not UTF-8")
    subject = (entry.subject or "").strip() or (subject_in(entry.file, pattern) if pattern else None)
    reason = entry.reason or ("subject_pattern does not match" if pattern and not subject else None)
    # Copies of one picture stay together. Two people's pictures may well have had one name, such as IMG_0001.
    original = original_of(entry.file) or None
    clip = entry.clip or (f"{tidy(subject)}/{original}" if original and subject else original)
    return replace(entry, label=tidy(entry.label), subject=subject, clip=clip, reason=reason)


def _once_each(entries: Iterable[Entry]) -> list[Entry]:
    """One entry for a sample that is listed several times. A rejection of any of its rows holds."""
    unique: dict[tuple[str, int], Entry] = {}
    for entry in entries:
        first = unique.setdefault(key := (entry.file, entry.part or 0), entry)
        if first.reason or entry.reason:
            unique[key] = first if first.reason else entry
        elif len({(one.label, str(one.label_cells), tidy(one.subject)) for one in (first, entry)}) > 1:
            unique[key] = replace(first, label=None, label_cells=None, reason=_LISTED_TWICE)
        elif first.licence and entry.licence and tidy(first.licence) != tidy(entry.licence):
            unique[key] = replace(first, label=None, reason="listed twice with different licences")
        elif first is not entry:
            unique[key] = replace(first, licence=first.licence or entry.licence)
    return [unique[key] for key in sorted(unique)]

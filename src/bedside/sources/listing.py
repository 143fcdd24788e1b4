"""What a source claims to hold, before any picture is opened."""

from collections.abc import Iterable
from dataclasses import replace

from bedside.config.source import Source
from bedside.errors import BedsideError
from bedside.sources.columns import NO_HEADER
from bedside.sources.consent import narrower, stated_refusal
from bedside.sources.limits import Unreadable
from bedside.sources.reader import Entry
from bedside.sources.register import apply_register, read_register
from bedside.sources.registry import detect, load_reader
from bedside.sources.subjects import subject_in
from bedside.sources.table import index_tables
from bedside.sources.tree import Tree
from bedside.sources.vocabulary import NO_CONSENT, tidy

_PHANTOM_SUBJECT = r"([^/]+)_\d+\.\w+$"


def layout_of(tree: Tree, source: Source) -> str:
    try:
        return detect(tree) if source.format == "auto" else source.format
    except Unreadable as error:
        raise _unusable_index(error) from None


def list_entries(tree: Tree, source: Source) -> list[Entry]:
    """What the reader lists, with tidy labels, subjects found by the source's pattern, and consent applied."""
    pattern = source.subject_pattern or (_PHANTOM_SUBJECT if source.phantom else None)
    layout = layout_of(tree, source)
    try:
        entries = _once_each(_named(entry, pattern) for entry in load_reader(layout).entries(tree, source))
    except Unreadable as error:
        raise _unusable_index(error) from None
    if not entries and index_tables(tree):
        raise BedsideError(NO_HEADER)
    if reason := stated_refusal(source.consent):
        return [replace(entry, reason=reason) for entry in entries]
    # pmd's own table of subjects is UTF-16, and no register.
    register = {} if layout == "pmd" else read_register(tree, by_file_is_read=layout == "sheet")
    if register and not any(entry.subject for entry in entries):
        raise BedsideError(
            "A table lists consent by person, but nothing says whom each file shows. Give a `subject_pattern`."
        )
    return [apply_register(entry, register) for entry in entries]


def _named(entry: Entry, pattern: str | None) -> Entry:
    if entry.file != (printable := entry.file.encode(errors="backslashreplace").decode()):
        return Entry(printable, reason="file name is not UTF-8")
    subject = (entry.subject or "").strip() or (subject_in(entry.file, pattern) if pattern else None)
    reason = entry.reason or ("subject_pattern does not match" if pattern and not subject else None)
    return replace(entry, label=tidy(entry.label), subject=subject, reason=reason)


def _once_each(entries: Iterable[Entry]) -> list[Entry]:
    """One entry for a sample that is listed several times. A refusal in any row holds, or the narrowest yes."""
    unique: dict[tuple[str, int], Entry] = {}
    for entry in entries:
        first = unique.setdefault(key := (entry.file, entry.part or 0), entry)
        if first.reason or entry.reason:
            unique[key] = first if first.reason and entry.reason not in NO_CONSENT else entry
        elif first.label != entry.label or tidy(first.subject) != tidy(entry.subject):
            unique[key] = replace(first, reason="listed twice with different labels or subjects")
        elif first.licence and entry.licence and tidy(first.licence) != tidy(entry.licence):
            unique[key] = replace(first, reason="listed twice with different licences")
        elif first is not entry:
            consent = narrower(first.consent, entry.consent)
            unique[key] = replace(first, consent=consent, licence=first.licence or entry.licence)
    return [unique[key] for key in sorted(unique)]


def _unusable_index(error: Unreadable) -> BedsideError:
    return BedsideError(f"A file of the source's labels cannot be used: {error}. Check its text and JSON files.")

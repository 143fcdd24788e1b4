"""What a source claims to hold, before any picture is opened."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bedside.core.errors import BedsideError, Rejected
from bedside.sources.consent.register import Register, UnclearConsent, apply_register, read_register
from bedside.sources.consent.rules import narrower, stated_refusal
from bedside.sources.files.media import ignored, original_of
from bedside.sources.files.table import index_tables
from bedside.sources.files.tree import Tree
from bedside.sources.identity.subjects import subject_in
from bedside.sources.layouts import sheet
from bedside.sources.layouts.columns import NO_HEADER
from bedside.sources.layouts.reader import Entry
from bedside.sources.layouts.registry import detect, load_reader
from bedside.sources.settings import Source
from bedside.sources.vocabulary import NO_CONSENT, tidy

PATTERN_MISSES = "subject_pattern does not match"
_PHANTOM_SUBJECT = r"([^/]+)_\d+\.\w+$"


def layout_of(tree: Tree, source: Source) -> str:
    try:
        return detect(tree) if source.format == "auto" else source.format
    except Rejected as error:
        raise _unusable_index(error) from None


def list_entries(tree: Tree, source: Source) -> list[Entry]:
    """What the reader lists, with tidy labels, subjects found by the source's pattern, and consent applied."""
    pattern = source.subject_pattern or (_PHANTOM_SUBJECT if source.phantom else None)
    layout = layout_of(tree, source)
    try:
        entries = _once_each(_named(entry, pattern) for entry in load_reader(layout).entries(tree, source))
    except Rejected as error:
        raise _unusable_index(error) from None
    if reason := stated_refusal(source.consent):
        return [replace(entry, reason=reason) for entry in entries]
    tables = sheet.tables(tree) if layout == "sheet" else []
    register = read_register(tree, source, [entry.file for entry in entries], tables)
    if not entries:
        if index_tables(tree):
            raise BedsideError(NO_HEADER)
        return [_named(entry, None) for entry in ignored(tree, layout)]
    if unread := register.by_file.difference(tables):
        raise UnclearConsent(
            min(unread),
            "A table gives consent by file, and this source would not read it. Set the source's `format: sheet`, "
            "and point it at that table or its folder.",
        )
    return apply_register(entries, register, source, closed=False)


def register_of(tree: Tree, source: Source) -> Register:
    """What the source's tables say of consent, whatever its layout."""
    tables = sheet.tables(tree) if source.format in ("auto", "sheet") else []
    return read_register(tree, source, {entry.file for entry in sheet.entries(tree, source)} if tables else (), tables)


def with_consent(tree: Tree, source: Source, entries: Iterable[Entry]) -> list[Entry]:
    """Any reader's entries, with the consent of the tree's labels tables and registers applied.

    Each gets its subject from a labels table or the source's pattern. A file that a table leaves out is kept out only
    if that table has consent columns. Registers that the reader took for mat recordings are dropped.
    """
    entries = list(entries)
    if reason := stated_refusal(source.consent):
        return [replace(entry, reason=reason) for entry in entries]
    tables = sheet.tables(tree)
    register = read_register(tree, source, [entry.file for entry in entries], tables)
    shown: dict[str, set[str]] = defaultdict(set)
    for row in sheet.entries(tree, source) if tables else ():
        if row.subject:
            shown[row.file].add(row.subject)
    entries = [_with_subject(entry, shown[entry.file], source.subject_pattern) for entry in entries]
    return apply_register(entries, register, source, closed=bool(register.by_file))


def _with_subject(entry: Entry, listed: set[str], pattern: str | None) -> Entry:
    if len(set(map(tidy, listed))) > 1:
        return replace(entry, reason=entry.reason or "listed twice with different labels or subjects")
    subject = entry.subject or min(listed, default=None) or (subject_in(entry.file, pattern) if pattern else None)
    return replace(entry, subject=subject)


def _named(entry: Entry, pattern: str | None) -> Entry:
    if entry.file != (printable := entry.file.encode(errors="backslashreplace").decode()):
        return Entry(printable, reason="file name is not UTF-8")
    subject = (entry.subject or "").strip() or (subject_in(entry.file, pattern) if pattern else None)
    reason = entry.reason or (PATTERN_MISSES if pattern and not subject else None)
    return replace(entry, label=tidy(entry.label), subject=subject, clip=_clip(entry, subject), reason=reason)


def _clip(entry: Entry, subject: str | None) -> str | None:
    """Copies of one picture stay together. Two people's pictures may well have had one name, such as IMG_0001."""
    if entry.clip or not (original := original_of(entry.file)):
        return entry.clip
    return f"{tidy(subject)}/{original}" if subject else original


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


def _unusable_index(error: Rejected) -> BedsideError:
    return BedsideError(f"A file of the source's labels cannot be used: {error}. Check its text and JSON files.")

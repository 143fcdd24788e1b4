"""A consent register: a table among a source's files with a row for each person and none for files."""

from dataclasses import replace
from datetime import date

from bedside.errors import BedsideError
from bedside.sources import consent, table
from bedside.sources.columns import checked_roles, has_column, value_of
from bedside.sources.reader import Entry
from bedside.sources.tree import Tree
from bedside.sources.vocabulary import SET_ASIDE, tidy


def consent_tables(tree: Tree) -> list[str]:
    """A source's own tables and, when it is one table, those beside it that are named for consent."""
    tables = table.index_tables(tree)
    if tables != [tree.path.name] or not tree.path.is_file():
        return tables
    beside = (path.name for path in tree.folder.iterdir() if not path.name.startswith((".", "~$")))
    return sorted({*tables, *(name for name in beside if table.is_table(name) and consent.is_about_consent(name))})


def read_register(tree: Tree, *, by_file_is_read: bool) -> dict[str, str]:
    """For each person listed, what they allow or the reason to keep them out. The narrowest of their rows holds."""
    answers: dict[str, str] = {}
    for file in consent_tables(tree):
        present = table.columns(tree, file, _mentions_consent)
        checked_roles(present)
        if has_column(present, "path") and not (by_file_is_read and file in tree.files):
            raise BedsideError(
                "A table gives consent by file, and this source would not read it. Set the source's `format: sheet`, "
                "and point it at that table or its folder."
            )
        about_consent = table.columns(tree, file, lambda names: len(names) > 1 and has_column(names, "consent"))
        if about_consent and not has_column(about_consent, "path", "subject"):
            raise BedsideError("A table has a consent column, but not whose it is. Name a column `path` or `subject`.")
        for row in table.rows(tree, file, _is_header):
            cells = {role: row.cells[name] for role, name in checked_roles(row.cells).items()}
            person = tidy(value_of(cells["subject"]))
            if person and answers.get(person) not in SET_ASIDE:
                refusal = consent.refusal(cells, row.line, date.today())
                scope = consent.scope(cells.get("consent", ""))
                answers[person] = refusal or consent.narrower(answers.get(person), scope) or scope
    return answers


def apply_register(entry: Entry, register: dict[str, str]) -> Entry:
    if not register or entry.reason:
        return entry
    answer = register.get(tidy(entry.subject) or "", consent.UNRECORDED)
    if answer in SET_ASIDE:
        return consent.refused_entry(entry.file, entry.subject, answer, entry.part)
    # Where the file's own row has a say too, the narrower permission holds.
    return replace(entry, consent=consent.narrower(answer, entry.consent))


def _mentions_consent(names: set[str]) -> bool:
    return has_column(names, "path", "subject") and any(map(consent.is_about_consent, names))


def _is_header(names: set[str]) -> bool:
    return has_column(names, "subject") and has_column(names, *consent.COLUMNS) and not has_column(names, "path")

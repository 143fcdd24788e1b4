"""Changing params.yaml, and keeping the user's comments where they are."""

import io
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq, CommentToken
from ruamel.yaml.error import CommentMark

from bedside.core.files import write_text
from bedside.core.settings import read_yaml
from bedside.core.workspace import Workspace
from bedside.pipeline.ablations import is_written_out, written_out


def write_ablations_out(workspace: Workspace) -> dict[str, list[str]]:
    """Returns the names of the datasets and experiments that the ablations stand for."""
    given = read_yaml(workspace.params_file)
    wanted = written_out(given)
    present = {section: {k: v for k, v in given[section].items() if is_written_out(v)} for section in wanted}
    if present != wanted:
        document = read_yaml(workspace.params_file, keep_comments=True)
        for section, entries in wanted.items():
            # New entries go first: a comment that follows a section belongs to its last entry, and would go with it.
            for name in present[section]:
                del document[section][name]
            for position, (name, entry) in enumerate(entries.items()):
                document[section].insert(position, name, entry)
            if document[section]:
                document[section].fa.set_block_style()
        write_text(workspace.params_file, yaml_text(document))
    return {section: list(entries) for section, entries in wanted.items()}


def yaml_text(document: CommentedMap) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width, yaml.default_flow_style = 120, None
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, text)
    return text.getvalue()


def append_entry(document: CommentedMap, section: str, name: str, entry: CommentedMap) -> None:
    """It goes at the end of the section, above the comments that introduce the next one."""
    following = list(document)[list(document).index(section) + 1 :]
    for comment in _closing_comments(document, section):
        own, *lines = comment.value.splitlines(keepends=True)
        indented = max((number for number, line in enumerate(lines, 1) if line.startswith(" ")), default=0)
        comment.value = own + "".join(lines[:indented])
        moved = [CommentToken(line, CommentMark(0)) for line in lines[indented:]]
        if following:
            notes = document.ca.items.setdefault(following[0], [None] * 4)
            notes[1] = [*moved, *(notes[1] or ())]
        else:
            document.ca.comment = document.ca.comment or [None, None]  # Without it, `end` is not written.
            document.ca.end = [*moved, *document.ca.end]
    document[section][name] = entry
    document[section].fa.set_block_style()


def set_key(section: CommentedMap, name: str, key: str, value: object) -> None:
    """A new key goes first, where no comment that follows the entry can come before it."""
    name = next(one for one in section if str(one) == name)
    if section[name] is None:
        section[name] = CommentedMap()
    if key in section[name]:
        section[name][key] = value
    else:
        section[name].insert(0, key, value)


def _closing_comments(parent: Any, key: Any) -> Iterator[CommentToken]:
    """ruamel keeps the comment lines that follow a value with the last thing inside it."""
    notes = parent.ca.items.get(key)
    if notes and (comment := notes[2 if isinstance(parent, dict) else 0]) and _ends_on_its_line(parent[key]):
        yield comment
    if not _ends_on_its_line(value := parent[key]):
        yield from _closing_comments(value, list(value)[-1] if isinstance(value, dict) else len(value) - 1)


def _ends_on_its_line(value: Any) -> bool:
    """What has been added as a plain dict or list has no comments inside."""
    return not (isinstance(value, CommentedMap | CommentedSeq) and value) or bool(value.fa.flow_style())

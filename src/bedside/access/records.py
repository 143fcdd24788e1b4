"""The JSON files in which a workspace keeps what it knows of people."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, PlainSerializer

from bedside.core.errors import BedsideError, refuse_newer
from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace

SortedSet = Annotated[set[str], PlainSerializer(sorted, return_type=list[str])]


class Record(BaseModel):
    """One such file, with its format's version. If it is absent, it reads as the defaults."""

    FILE: ClassVar[str]
    """From the workspace's root. `{}` stands for the `name` of a source or a training."""
    VERSION: ClassVar[int] = 1

    @classmethod
    def path(cls, workspace: Workspace, name: str = "") -> Path:
        return workspace.root / cls.FILE.format(name)

    @classmethod
    def of(cls, workspace: Workspace, name: str = "") -> Self:
        if not (path := cls.path(workspace, name)).exists():
            return cls()
        with suppress(ValueError, AttributeError, TypeError):
            refuse_newer((stored := read_json(path)).get("version", 1), cls.VERSION, cls.FILE.format(name))
            if (record := cls.model_validate(stored)).model_fields_set:
                return record
        kept_in = "your backup" if cls.FILE.startswith("private/") else "git"
        raise BedsideError(f"{cls.FILE.format(name)} is damaged. Restore it from {kept_in}.")

    def save(self, workspace: Workspace, name: str = "") -> None:
        top, _, below = self.FILE.format(name).partition("/")
        folder = workspace.private if top == "private" else workspace.root / top  # Made for its owner alone.
        write_json(folder / below, {"version": self.VERSION, **self.model_dump(mode="json")})

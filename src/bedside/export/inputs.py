"""The files under a path that a model can take, listed by the readers that list training data."""

from dataclasses import dataclass
from pathlib import Path

from bedside.access.admission import ContentCheck, admit, workspaces_around
from bedside.access.consent.questions import naming_files
from bedside.core.errors import BedsideError
from bedside.export.model import Model, Prediction
from bedside.media.tree import Tree
from bedside.readers.entry import Entry
from bedside.readers.layouts import folders, hlppdat, mat, pmd
from bedside.readers.settings import Source


@dataclass(slots=True)
class Observation:
    """What a model made of one photo or frame."""

    file: str
    prediction: Prediction
    frame: int | None = None
    time: str | float | None = None
    is_repeat: bool = False
    """A video's picture differs from the one before by no more than compression does."""


@dataclass(frozen=True)
class InputFiles:
    tree: Tree
    source: Source
    entries: list[Entry]
    """Those of people who have not consented, or whom the workspace has forgotten, have a reason."""
    check: ContentCheck

    @classmethod
    def at(cls, path: Path, source: Source, model: Model) -> "InputFiles":
        if not path.exists():
            raise BedsideError(f"{path} does not exist. Name a file, a folder or a zip file.")
        return cls.of(Tree(path, source.encoding), source, model)

    @classmethod
    def of(cls, tree: Tree, source: Source, model: Model) -> "InputFiles":
        path, is_mat = tree.path, source.kind == "frames"
        if is_mat and (known := next((one for one in (pmd, hlppdat) if one.recognises(tree)), None)):
            entries = list(known.entries(tree, source))
        elif is_mat:
            entries = [Entry(file, container="mat") for file in mat.recordings(tree)]
        else:
            entries = list(folders.entries(tree, source))
        if not entries:
            wanted = f"mat recordings ({', '.join(mat.SUFFIXES)})" if is_mat else "photos or videos"
            raise BedsideError(f"This model takes {wanted}, and {path} has none. Check the path and the model.")
        with naming_files():
            admitted = admit(tree, source, entries, workspaces_around(model.folder, path))
        return cls(tree, source, admitted.entries, admitted.check)

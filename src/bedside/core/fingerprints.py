"""Fingerprints of code: modules found by following imports, without comments, and the versions of libraries.

The fields and validators in a `settings.py` only decide values, which stamps hold themselves. So they count only for
code that builds such settings itself.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import bedside
from bedside.core.files import digest, file_digest, read_json, write_json

# Every other module counts. These only gather the params, the models and the readers, which stamps hold by value, so
# that a new one reruns nothing else.
BY_VALUE = ("bedside.pipeline.params", "bedside.models.registry", "bedside.readers.registry")
# These start a stage, fetch its files by their checksums, explain its failure, or log its progress.
AROUND_A_STAGE = ("bedside.stages.runner", "bedside.core.download", "bedside.core.failures", "bedside.tracking.live")

# Every other library counts. These check, schedule, fetch or display, and shape no output.
_WITHOUT_EFFECT = frozenset(
    [
        "distributed",
        "dulwich",
        "filelock",
        "httpx",
        "huggingface_hub",
        "joblib",
        "protego",
        "pydantic",
        "pydantic_core",
        "rich",
        "ruamel",
        "threadpoolctl",
        "tqdm",
    ]
)
_PARSER = file_digest(Path(__file__)), sys.version
_CLASS_IN_USE = re.compile(r"([A-Z][a-z0-9]+)+\(\)")
# Where the name to install is not the name to import.
_DISTRIBUTIONS = {
    "PIL": ("pillow",),
    "cv2": ("opencv-python-headless", "opencv-python", "opencv-contrib-python"),
    "dateutil": ("python-dateutil",),
    "dlib": ("dlib-bin", "dlib"),
    "ruamel": ("ruamel.yaml",),
    "skimage": ("scikit-image",),
    "sklearn": ("scikit-learn",),
    "ultralytics": ("ultralytics-opencv-headless", "ultralytics"),
}


class _Module(NamedTuple):
    checksum: str
    imports: tuple[str, ...]
    """Every name in it that may be an imported module. A relative one keeps its dots.

    Those of ours that it uses outside annotations are there again, with `()`.
    """


_recalled: dict[str, _Module] = {}
_in_use: dict[str, _Module] = {}


def recall_parsed(path: Path) -> None:
    """Parsing the code takes a third of a short stage's time. Entries go by a file's bytes, so none is ever stale."""
    with suppress(FileNotFoundError, ValueError):
        _recalled.update({key: _Module(checksum, tuple(names)) for key, (checksum, names) in read_json(path).items()})


def save_parsed(path: Path) -> None:
    if not _in_use.keys() <= _recalled.keys() or not path.exists():
        write_json(path, _in_use)


def code_fingerprint(modules: Iterable[str]) -> str:
    """Of these modules of ours, and all that they import."""
    ours: dict[str, str] = {}
    libraries, waiting = set(), list(modules)
    while waiting:
        name = waiting.pop()
        if (top := name.partition(".")[0]) != "bedside":
            libraries.add(top)
        elif name not in (*BY_VALUE, *AROUND_A_STAGE) and name not in ours and (module := _counted(name)):
            ours[name] = module.checksum
            waiting += [*module.imports, name.rpartition(".")[0]]
    return digest([ours, {name: _version(name) for name in libraries - _WITHOUT_EFFECT - sys.stdlib_module_names}])


def file_fingerprint(file: Path, folders: Sequence[Path]) -> str:
    """Of a user's file, and all that it imports. Their other modules are looked for in `folders`."""
    own: dict[Path, _Module] = {}
    others, waiting = set(), [file]
    while waiting:
        if (path := waiting.pop()) not in own:
            own[path] = _summary(_parse(path))
            for name in own[path].imports:
                dots = len(name) - len(name.lstrip("."))
                found = _packages_and_module([path.parents[dots - 1]] if dots else folders, name.lstrip("."))
                waiting += found
                others |= set() if found or dots else {name}
    return digest([sorted((path.name, module.checksum) for path, module in own.items()), code_fingerprint(others)])


def installed(library: str) -> Distribution | None:
    """By the name that imports it."""
    for name in _DISTRIBUTIONS.get(library, (library,)):
        with suppress(PackageNotFoundError):
            return distribution(name)
    return None


@cache
def _file(module: str) -> Path | None:
    """None for `bedside` itself, which only names the public API."""
    top, *parts = module.split(".")
    if top != "bedside" or not parts:
        return None
    if parts[0] == "stages":  # In a checkout it lies outside the package's folder.
        spec = find_spec("bedside.stages")
        assert spec and spec.origin
        return _module_at(Path(spec.origin).parent.joinpath(*parts[1:]))
    return _module_at(Path(bedside.__file__).parent.joinpath(*parts))


def _module_at(path: Path) -> Path | None:
    return next((file for file in (path.parent / f"{path.name}.py", path / "__init__.py") if file.is_file()), None)


def _packages_and_module(folders: Sequence[Path], name: str) -> list[Path]:
    parts = name.split(".")
    places = (folder.joinpath(*parts[:end]) for folder in folders for end in range(1, len(parts) + 1))
    return [file for place in places if (file := _module_at(place))]


def _counted(name: str) -> _Module | None:
    """What a name among a module's imports adds to its fingerprint."""
    module, _, member = name.rpartition(".")
    if _CLASS_IN_USE.fullmatch(member) and module.endswith(".settings") and (file := _file(module)):
        return _read(file, False)
    return _read(file, file.name == "settings.py") if (file := _file(name)) else None


@cache
def _read(file: Path, by_value: bool) -> _Module:
    key = digest([_PARSER, file_digest(file), by_value])
    _in_use[key] = _recalled.get(key) or _summary(_without_declarations(_parse(file)) if by_value else _parse(file))
    return _in_use[key]


def _parse(file: Path) -> ast.Module:
    tree = ast.parse(file.read_bytes(), file)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    return tree


def _summary(tree: ast.Module) -> _Module:
    names, bound = [], dict[str, str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (node.module or "")
            full = {one.asname or one.name: f"{package}{'.' * bool(node.module)}{one.name}" for one in node.names}
            names += [package, *full.values()]
            bound |= full if package.startswith("bedside.") else {}
    used = (name.partition(".") for name in _used(tree))
    names += [f"{bound[first]}{dot}{rest}()" for first, dot, rest in used if first in bound]
    # As text and not as a tree, whose nodes differ between versions of Python.
    return _Module(hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), tuple(names))


def _without_declarations(tree: ast.Module) -> ast.Module:
    """Without its classes' fields and validators, or the imports that only those need. Whole, if it builds one."""
    rest = deepcopy(tree)
    classes = (node for node in rest.body if isinstance(node, ast.ClassDef))
    sections = [node for node in classes if any(_used(base) & {"Section", "settings"} for base in node.bases)]
    for section in sections:
        section.body = [line for line in section.body if not _is_declaration(line)]
    if not (used := _used(rest)).isdisjoint(section.name for section in sections):
        return tree
    for node in rest.body:
        # Settings that these hold may have methods.
        if isinstance(node, ast.ImportFrom) and not (node.module or "").endswith(".settings"):
            node.names = [one for one in node.names if (one.asname or one.name) in used or one.name == "settings"]
    rest.body = [node for node in rest.body if not isinstance(node, ast.ImportFrom) or node.names]
    return rest


def _used(node: ast.AST) -> set[str]:
    """The names, and the first attributes of names, outside annotations."""
    if isinstance(node, ast.Name):
        return {node.id}
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return {node.value.id, f"{node.value.id}.{node.attr}"}
    annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
    return set().union(*(_used(child) for child in ast.iter_child_nodes(node) if child not in annotations))


def _is_declaration(line: ast.stmt) -> bool:
    if isinstance(line, ast.AnnAssign):
        return "ClassVar" not in _used(line.annotation)
    return any(_used(one) & {"field_validator", "model_validator"} for one in getattr(line, "decorator_list", ()))


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


@cache
def _version(library: str) -> str | None:
    return found.version.partition("+")[0] if (found := installed(library)) else None

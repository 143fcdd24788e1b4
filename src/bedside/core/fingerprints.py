"""Fingerprints of code: modules found by following imports, without comments, and the versions of libraries."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

import bedside
from bedside.core.files import digest

# Every other module counts. These two only gather the params and the models, which stamps hold by value, so that a new
# setting or model reruns nothing else.
BY_VALUE = ("bedside.pipeline.params", "bedside.models.registry")
# These start a stage, explain its failure, or log its progress.
AROUND_A_STAGE = ("bedside.stages.runner", "bedside.core.failures", "bedside.tracking.live")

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


@dataclass(frozen=True)
class _Module:
    checksum: str
    imports: tuple[str, ...]
    """Every name in it that may be an imported module. A relative one keeps its dots."""


def code_fingerprint(modules: Iterable[str]) -> str:
    """Of these modules of ours, and all that they import."""
    reached = reachable(modules)
    ours = {name: _read(file).checksum for name in reached if (file := _file(name))}
    libraries = reached - ours.keys() - _WITHOUT_EFFECT - sys.stdlib_module_names
    return digest([ours, {name: _version(name) for name in libraries}])


def file_fingerprint(file: Path, folders: Sequence[Path]) -> str:
    """Of a user's file, and all that it imports. Their other modules are looked for in `folders`."""
    own: dict[Path, _Module] = {}
    others, waiting = set(), [file]
    while waiting:
        if (path := waiting.pop()) not in own:
            own[path] = _parse(path)
            for name in own[path].imports:
                dots = len(name) - len(name.lstrip("."))
                found = _packages_and_module([path.parents[dots - 1]] if dots else folders, name.lstrip("."))
                waiting += found
                others |= set() if found or dots else {name}
    return digest([sorted((path.name, module.checksum) for path, module in own.items()), code_fingerprint(others)])


def reachable(modules: Iterable[str]) -> set[str]:
    """Our modules that `modules` import, directly or not, and the top-level names of the libraries."""
    reached: set[str] = set()
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        if name.partition(".")[0] != "bedside":
            reached.add(name.partition(".")[0])
        elif name not in reached and name not in (*BY_VALUE, *AROUND_A_STAGE) and (file := _file(name)):
            reached.add(name)
            waiting += [*_read(file).imports, name.rpartition(".")[0]]
    return reached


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


@cache
def _read(file: Path) -> _Module:
    return _parse(file)


def _parse(file: Path) -> _Module:
    tree, names = ast.parse(file.read_bytes(), file), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (node.module or "")
            names += [package, *(f"{package}{'.' * bool(node.module)}{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    # As text and not as a tree, whose nodes differ between versions of Python.
    return _Module(hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), tuple(names))


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


@cache
def _version(library: str) -> str | None:
    return found.version.partition("+")[0] if (found := installed(library)) else None

"""An export with its weights and wheels: all that a small computer needs to predict with no network."""

import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import Distribution, distribution, version
from pathlib import Path, PurePath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from wheel.wheelfile import WheelFile

import bedside
from bedside.core.errors import BedsideError
from bedside.core.files import whole_folder, write_text
from bedside.core.fingerprints import installed
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.core.parallel import progress
from bedside.export.bundle import WEIGHTS_FOLDER, Bundle, read_bundle
from bedside.export.finding import find_export
from bedside.faces import weights
from bedside.sources.settings import FACE_KINDS

NAME = "bedside_predict"
# What predicting imports.
_LIBRARIES = (
    "PIL", "configobj", "cv2", "dateutil", "dlib", "filelock", "jinja2", "joblib", "numpy", "onnxruntime",
    "pillow_heif", "platformdirs", "pydantic", "python_calamine", "ruamel", "safetensors", "tqdm", "typer",
)  # fmt: skip
_FOR_SURROGATES = ("scipy", "threadpoolctl")
_WRITTEN_BY_INSTALLERS = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json")
# Raspberry Pi OS and Debian 12 have 2.36.
_GLIBC_MINORS = range(17, 37)


def pack(model: str | Path, folder: Path, machine: str | None = None, python: str | None = None) -> int:
    """Returns the bytes written. The wheels are this environment's, or are downloaded for another computer."""
    export = find_export(model)
    bundle = read_bundle(export)
    if (folder := folder.resolve()).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BedsideError(f"{folder} already holds something. Name a new or empty folder.")
    libraries = [_installed(name) for name in _LIBRARIES + _FOR_SURROGATES * (bundle.basis_md5 is not None)]
    pins = [f"{library.name}=={library.version}" for library in libraries]
    with whole_folder(folder) as draft:
        for file in filter(Path.is_file, export.iterdir()):
            shutil.copyfile(file, draft / file.name)
        for file in _weights_for(bundle):
            (draft / WEIGHTS_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(file, draft / WEIGHTS_FOLDER / file.name)
        (wheels := draft / "wheels").mkdir()
        _write_our_wheel(wheels, pins)
        machine_and_python = machine or platform.machine(), python or "{}.{}".format(*sys.version_info)
        if machine or python:
            _download(wheels, pins, *machine_and_python)
        else:
            for library in progress(_with_dependencies(libraries), "packing wheels"):
                _write_installed_wheel(wheels, library)
        write_text(draft / "requirements.txt", f"--no-index\n--find-links wheels\n{NAME}=={version('bedside')}\n")
        write_text(draft / "README.md", _instructions(bundle, *machine_and_python))
    hide_if_in_workspace(folder)
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _installed(library: str) -> Distribution:
    if (found := installed(library)) is None or found.files is None:
        raise BedsideError(f"{library} was not installed from a wheel, so it cannot be packed. Reinstall it with pip.")
    return found


def _weights_for(bundle: Bundle) -> list[Path]:
    if bundle.kind not in FACE_KINDS:
        return []
    detector = weights.YUNET if bundle.locate.detector == "yunet" else weights.CNN_DETECTOR
    return [weights.landmark_file(bundle.locate.landmark_model), *map(weights.find, (detector, weights.RECOGNIZER))]


def _with_dependencies(libraries: Iterable[Distribution]) -> list[Distribution]:
    found, waiting = {}, list(libraries)
    while waiting:
        library = waiting.pop()
        if (name := canonicalize_name(library.name)) not in found:
            found[name] = library
            needs = map(Requirement, library.requires or ())
            waiting += [distribution(one.name) for one in needs if not one.marker or one.marker.evaluate({"extra": ""})]
    return list(found.values())


def _write_our_wheel(folder: Path, pins: list[str]) -> None:
    """Under a name of its own, since it asks for fewer libraries than Bedside does."""
    package, release = Path(bedside.__file__).parent, version("bedside")
    own = sorted([*package.rglob("*.py"), *package.rglob("*.html")])
    files = {f"bedside/{file.relative_to(package).as_posix()}": file for file in own}
    about = ["Metadata-Version: 2.1", f"Name: {NAME}", f"Version: {release}", "License: AGPL-3.0-only"]
    texts = {
        "METADATA": [*about, *(f"Requires-Dist: {pin}" for pin in pins)],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: bedside", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "bedside = bedside.cli.packed:main"],
    }
    with _wheel(folder / f"{NAME}-{release}-py3-none-any.whl", files) as wheel:
        for name, lines in texts.items():
            wheel.writestr(f"{wheel.dist_info_path}/{name}", "\n".join(lines) + "\n")


def _write_installed_wheel(folder: Path, library: Distribution) -> None:
    """From its installed files, so that a closed network can pack, and packs the versions that it has tested."""
    files = {
        file.as_posix(): Path(file.locate())
        for file in library.files or ()
        if file.parts[0] != ".."
        and file.suffix != ".pyc"
        and not (_is_metadata(file) and file.name in _WRITTEN_BY_INSTALLERS)
    }
    stem = next(name for name in files if name.endswith(".dist-info/METADATA")).partition(".dist-info")[0]
    lines = (library.read_text("WHEEL") or "").splitlines()
    tags = zip(*(line.removeprefix("Tag: ").split("-") for line in lines if line.startswith("Tag: ")), strict=True)
    _wheel(folder / f"{stem}-{'-'.join('.'.join(dict.fromkeys(part)) for part in tags)}.whl", files).close()


def _is_metadata(file: PurePath) -> bool:
    return file.parts[0].endswith(".dist-info")


def _wheel(path: Path, files: Mapping[str, Path]) -> WheelFile:
    wheel = WheelFile(path, "w")
    for name, file in files.items():
        wheel.write(str(file), name)
    return wheel


def _download(folder: Path, pins: list[str], machine: str, python: str) -> None:
    platforms = [f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in _GLIBC_MINORS)]
    command = [sys.executable, "-m", "pip", "download", "--dest", str(folder), "--only-binary", ":all:"]
    command += [f"--python-version={python}", *(f"--platform={name}" for name in platforms), *pins]
    if subprocess.run(command, check=False).returncode:
        raise BedsideError(
            f"pip could not download every wheel for Python {python} on {machine}; its message is above. Check the "
            "network, or run `bedside pack` on a computer like the one that will predict."
        )


def _instructions(bundle: Bundle, machine: str, python: str) -> str:
    basis = "\nIt reads surrogate faces, so add `--basis FILE`. That file is personal data, and is not packed.\n"
    return f"""\
# A packed Bedside model

It needs Python {python} on {machine}, and no network. In this folder:

```sh
python{python} -m venv ~/bedside-env
~/bedside-env/bin/pip install -r requirements.txt
~/bedside-env/bin/bedside predict . PATH
```

In Python, `bedside.Predictor(FOLDER).predict(PATH)` does the same. MODEL_CARD.md says what the model is, and how far it
can be trusted. It is research software, not a medical device.
{basis if bundle.basis_md5 else ""}"""

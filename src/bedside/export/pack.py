"""An export with its weights and wheels: all that a small computer needs to predict with no network."""

import platform
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from wheel.wheelfile import WheelFile

import bedside
from bedside.core.errors import BedsideError
from bedside.core.files import whole_folder, write_text
from bedside.core.fingerprints import installed
from bedside.core.git_exclude import hide_if_in_workspace
from bedside.export.bundle import WEIGHTS_FOLDER, Bundle, bundle_to_run
from bedside.export.lookup import find_export
from bedside.faces import weights
from bedside.readers.settings import FACE_KINDS

NAME = "bedside_predict"
# What predicting imports.
_LIBRARIES = (
    "PIL", "configobj", "cv2", "dateutil", "dlib", "filelock", "jinja2", "joblib", "numpy", "onnxruntime",
    "pillow_heif", "platformdirs", "pydantic", "python_calamine", "ruamel", "safetensors", "threadpoolctl", "tqdm",
    "typer",
)  # fmt: skip
_FOR_VIDEOS = ("av",)
_FOR_SURROGATES = ("scipy",)
# Up to Debian 12's glibc, so that the wheels suit it and Debian 13, and Raspberry Pi OS on either.
_GLIBC_MINORS = range(17, 37)


def pack(model: str | Path, folder: Path, machine: str | None = None, python: str | None = None) -> int:
    """Returns the bytes written. pip fetches this environment's versions, for this computer or another."""
    export = find_export(model)
    bundle = bundle_to_run(export)
    if (folder := folder.resolve()).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BedsideError(f"{folder} already holds something. Name a new or empty folder.")
    pins = pins_for(bundle.kind, has_surrogates=bundle.basis_md5 is not None)
    with whole_folder(folder) as draft:
        for file in filter(Path.is_file, export.iterdir()):
            shutil.copyfile(file, draft / file.name)
        for file in _weights_for(bundle):
            (draft / WEIGHTS_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(file, draft / WEIGHTS_FOLDER / file.name)
        (wheels := draft / "wheels").mkdir()
        _write_our_wheel(wheels, pins)
        machine_and_python = machine or platform.machine(), python or "{}.{}".format(*sys.version_info)
        _fetch(wheels, pins, *machine_and_python, is_another=bool(machine or python))
        # With the pins, since an environment that has our wheel from a mat model lacks some of them.
        needs = [f"{NAME}=={version('bedside')}", *pins]
        write_text(draft / "requirements.txt", "\n".join(["--no-index", "--find-links wheels", *needs, ""]))
        write_text(draft / "README.md", _instructions(bundle, *machine_and_python))
    hide_if_in_workspace(folder)
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def pins_for(kind: str, has_surrogates: bool) -> list[str]:
    """The libraries that a model of this kind of source predicts with, at their installed versions."""
    pins = []
    for library in _LIBRARIES + _FOR_VIDEOS * (kind != "frames") + _FOR_SURROGATES * has_surrogates:
        if (found := installed(library)) is None:
            raise BedsideError(f"{library} is not installed, so its version is unknown. Install Bedside again.")
        pins.append(f"{found.name}=={found.version}")
    return pins


def _weights_for(bundle: Bundle) -> list[Path]:
    if bundle.kind not in FACE_KINDS:
        return []
    detector = weights.YUNET if bundle.locate.detector == "yunet" else weights.CNN_DETECTOR
    return [weights.landmark_file(bundle.locate.landmark_model), *map(weights.find, (detector, weights.RECOGNIZER))]


def _write_our_wheel(folder: Path, pins: list[str]) -> None:
    """Under a name of its own, since it asks for fewer libraries than Bedside does. It holds `builtin`."""
    package, release = Path(bedside.__file__).parent, version("bedside")
    about = ["Metadata-Version: 2.1", f"Name: {NAME}", f"Version: {release}", "License: AGPL-3.0-only"]
    texts = {
        "METADATA": [*about, *(f"Requires-Dist: {pin}" for pin in pins)],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: bedside", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "bedside = bedside.cli.packed:main"],
    }
    with WheelFile(folder / f"{NAME}-{release}-py3-none-any.whl", "w") as wheel:
        for file in sorted(package.rglob("*")):
            if file.is_file() and file.parent.name != "__pycache__":
                wheel.write(str(file), f"bedside/{file.relative_to(package).as_posix()}")
        for name, lines in texts.items():
            wheel.writestr(f"{wheel.dist_info_path}/{name}", "\n".join(lines) + "\n")


def _fetch(folder: Path, pins: list[str], machine: str, python: str, is_another: bool) -> None:
    task = ["wheel", f"--wheel-dir={folder}"]
    if is_another:
        platforms = [f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in _GLIBC_MINORS)]
        task = ["download", f"--dest={folder}", "--only-binary=:all:", f"--python-version={python}"]
        task += [f"--platform={name}" for name in platforms]
    if subprocess.run([sys.executable, "-m", "pip", *task, "--quiet", *pins], check=False).returncode:
        raise BedsideError(
            f"pip could not get every wheel for Python {python} on {machine}; its message is above. Another computer "
            "needs 64-bit Linux: --machine aarch64 or x86_64. On a closed network, set PIP_NO_INDEX=1, and "
            "PIP_FIND_LINKS to the folder of wheels that Bedside was installed from."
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

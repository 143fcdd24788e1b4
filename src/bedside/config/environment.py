"""The switches that keep dependencies from phoning home or writing outside the workspace.

`import bedside` silences them, so it must come before the libraries are imported.
"""

import os

from bedside.config.workspace import Workspace

_SILENT = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_OFFLINE": "1",
    "YOLO_VERBOSE": "false",
}


def silence_dependencies() -> None:
    os.environ.update(_SILENT)
    os.environ.pop("ULTRALYTICS_API_KEY", None)


def keep_state_in(workspace: Workspace) -> None:
    """Point the libraries' state folders into the workspace."""
    for variable, name in {"YOLO_CONFIG_DIR": "ultralytics", "PREFECT_HOME": "prefect"}.items():
        folder = workspace.state / name
        folder.mkdir(parents=True, exist_ok=True)
        os.environ[variable] = str(folder)
    os.environ["PREFECT_UI_STATIC_DIRECTORY"] = str(workspace.state / "prefect" / "ui")


def prefer_huge_pages() -> None:
    """torch reads this at its first allocation. A training step on a CPU is about a tenth quicker with it."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

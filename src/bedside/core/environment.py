"""The switches that keep dependencies from phoning home or writing outside the workspace, and that tune them.

`import bedside` silences them, so it must come before the libraries are imported.
"""

import os

from bedside.core.workspace import Workspace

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


def tune_allocators() -> None:
    """The libraries read these at their first allocation."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # With huge pages, torch's steps on a CPU are a tenth quicker.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own pool holds on to what it has freed.

"""The switches that keep dependencies from phoning home or writing outside the workspace, and that tune them.

`import bedside` silences them, so it must come before the libraries are imported.
"""

import os

from bedside.core.workspace import Workspace

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "ws_proxy", "socks_proxy")
_SILENT = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "OPENCV_LOG_LEVEL": "ERROR",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_OFFLINE": "1",
    "YOLO_VERBOSE": "false",
}


def set_up_libraries() -> None:
    """They read these variables as they load, or at their first allocation."""
    os.environ.update(_SILENT)
    os.environ.pop("ULTRALYTICS_API_KEY", None)
    bypass_proxy_on_loopback()
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # With huge pages, torch's steps on a CPU are a tenth quicker.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own pool holds on to what it has freed.
    # OpenBLAS's idle threads would spin for a tenth of a second after each product, on cores that others could use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def bypass_proxy_on_loopback() -> None:
    """Prefect's and MLflow's clients would hand a proxy their calls to our own servers, logs and all."""
    if not any(value for name, value in os.environ.items() if name.lower() in _PROXIES):
        return
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if listed != "*":  # It means every host only where it stands alone.
        hosts = dict.fromkeys([*filter(None, map(str.strip, listed.split(","))), *LOOPBACK_HOSTS])
        os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(hosts)))


def keep_state_in(workspace: Workspace) -> None:
    """Point the libraries' state folders into the workspace."""
    (folder := workspace.state / "ultralytics").mkdir(parents=True, exist_ok=True)
    os.environ["YOLO_CONFIG_DIR"] = str(folder)
    # Not in DVC's config: it reads a relative path from the current folder, and an absolute one would outlast a move.
    os.environ.setdefault("DVC_SITE_CACHE_DIR", str(workspace.dvc_index))

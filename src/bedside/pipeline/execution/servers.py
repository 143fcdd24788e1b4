"""The workspace's MLflow and Prefect servers, on loopback only."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import httpx

from bedside.core.errors import BedsideError
from bedside.core.processes import end_group, start_module
from bedside.core.workspace import Workspace

HOST = "127.0.0.1"
_START_SECONDS = 240


@contextmanager
def prefect_server(workspace: Workspace, port: int, *, scheduling: bool = False, ui: bool = True) -> Iterator[str]:
    """Yield the UI's address. PREFECT_API_URL is set meanwhile; if it already was, that server is used."""
    if given := os.environ.get("PREFECT_API_URL"):
        yield _reached(urlsplit(given).hostname)
        return
    port = _free_port(port)
    address = f"http://{HOST}:{port}"
    # Prefect's API has no login, and by default lets any web page call it.
    variables = {"PREFECT_API_URL": f"{address}/api", "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address}
    command = ["prefect", "server", "start", "--host", HOST, "--port", str(port)]
    command += ["--ui" if ui else "--no-ui", *([] if scheduling else ["--no-scheduler", "--no-late-runs"])]
    with _server(workspace, "Prefect", command, variables, f"{address}/api/health"):
        os.environ["PREFECT_API_URL"] = f"{address}/api"
        try:
            yield address
        finally:
            del os.environ["PREFECT_API_URL"]


def _reached(host: str | None) -> str:
    """The UI's address of the user's Prefect server, once it has answered."""
    from prefect.client.orchestration import get_client
    from prefect.settings import get_current_settings

    if problem := get_client(sync_client=True).api_healthcheck():
        raise BedsideError(
            f"Could not use the Prefect server on {host} ({type(problem).__name__}). Start it, or check its address "
            "and key. For a server of Bedside's own, unset PREFECT_API_URL and set PREFECT_PROFILE=ephemeral."
        )
    print(f"Using the Prefect server on {host}.", flush=True)
    return str(get_current_settings().ui_url).removesuffix("/").removesuffix("/api")


@contextmanager
def mlflow_server(workspace: Workspace, port: int, store_uri: str, artifacts_uri: str) -> Iterator[str]:
    port = _free_port(port)
    command = ["mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    command += ["--backend-store-uri", store_uri, "--default-artifact-root", artifacts_uri]
    variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    with _server(workspace, "MLflow", command, variables, f"http://{HOST}:{port}/health"):
        yield f"http://{HOST}:{port}"


@contextmanager
def _server(
    workspace: Workspace, name: str, command: list[str], variables: dict[str, str], health: str
) -> Iterator[None]:
    print(f"Starting {name}...", flush=True)
    log = workspace.state / f"{name.lower()}-server.log"
    with log.open("w") as output:
        process = start_module(command, variables, cwd=workspace.root, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while not _answers(client, health):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BedsideError(f"{name} did not start. See {log} for the cause.")
                time.sleep(0.5)
        yield
    finally:
        end_group(process)


def _answers(client: httpx.Client, url: str) -> bool:
    with suppress(httpx.TransportError):
        return client.get(url).is_success
    return False


def _free_port(preferred: int) -> int:
    """`preferred`, unless something else listens there."""
    try:
        probe = socket.create_server((HOST, preferred))
    except OSError:
        probe = socket.create_server((HOST, 0))
    with probe:
        return int(probe.getsockname()[1])

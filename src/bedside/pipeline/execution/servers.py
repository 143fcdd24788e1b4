"""The workspace's MLflow and Prefect servers, on loopback only, and when the user's own Prefect server is used.

A Prefect profile is often left active from other work, so that alone never sends a run's logs to another machine.
"""

import os
import socket
import subprocess
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from bedside.core.databases import bring_home, sqlite_url
from bedside.core.environment import LOOPBACK_HOSTS
from bedside.core.errors import BedsideError, suggest
from bedside.core.processes import end_group, start_module
from bedside.core.workspace import Workspace

HOST = "127.0.0.1"
_START_SECONDS = 240
_URL, _PROFILE = "PREFECT_API_URL", "PREFECT_PROFILE"
_WITHOUT_SERVER = "ephemeral"  # Prefect has this profile even where no file lists it.


def set_up_prefect(workspace: Workspace) -> None:
    """Keep Prefect's files in the workspace, and give it the chosen profile. Call it before importing Prefect."""
    home = workspace.state / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    default = Path(os.environ.get("PREFECT_HOME") or "~/.prefect", "profiles.toml")
    theirs = Path(os.environ.get("PREFECT_PROFILES_PATH") or default).expanduser().absolute()
    profile = _chosen_profile(_read_profiles(theirs))
    if url := profile.get(_URL):
        os.environ[_URL] = os.environ.get(_URL) or url
    bring_home(database := home / "prefect.db")
    os.environ.setdefault("PREFECT_API_DATABASE_CONNECTION_URL", sqlite_url(database, "sqlite+aiosqlite"))
    os.environ.update(
        PREFECT_PROFILES_PATH=str(theirs if profile else home / "profiles.toml"),
        PREFECT_HOME=str(home),
        PREFECT_UI_STATIC_DIRECTORY=str(home / "ui"),
    )


@contextmanager
def prefect_server(workspace: Workspace, port: int, *, scheduling: bool = False, ui: bool = True) -> Iterator[str]:
    """Yield the UI's address. PREFECT_API_URL is set meanwhile; if it already was, that server is used."""
    if given := os.environ.get(_URL):
        yield _reached(urlsplit(given).hostname)
        return
    port = _free_port(port)
    address = f"http://{HOST}:{port}"
    # Prefect's API has no login, and by default lets any web page call it.
    variables = {_URL: f"{address}/api", "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address}
    command = ["prefect", "server", "start", "--host", HOST, "--port", str(port)]
    command += ["--ui" if ui else "--no-ui", *([] if scheduling else ["--no-scheduler", "--no-late-runs"])]
    with _server(workspace, "Prefect", command, variables, f"{address}/api/health"):
        os.environ[_URL] = f"{address}/api"
        try:
            yield address
        finally:
            del os.environ[_URL]


@contextmanager
def mlflow_server(workspace: Workspace, port: int, store_uri: str, artifacts_uri: str) -> Iterator[str]:
    port = _free_port(port)
    command = ["mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    command += ["--backend-store-uri", store_uri, "--default-artifact-root", artifacts_uri]
    variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    with _server(workspace, "MLflow", command, variables, f"http://{HOST}:{port}/health"):
        yield f"http://{HOST}:{port}"


def _chosen_profile(stored: dict[str, Any]) -> dict[str, Any]:
    """A profile's settings, or none."""
    profiles: dict[str, dict[str, Any]] = {_WITHOUT_SERVER: {}} | stored.get("profiles", {})
    if name := os.environ.get(_PROFILE):
        if name not in profiles:
            raise BedsideError(f"{_PROFILE} is '{name}', which is no Prefect profile. {suggest(name, profiles)}")
        return profiles[name]
    active = profiles.get(name := stored.get("active", ""), {})
    if not (url := active.get(_URL)):
        return {}
    if given := os.environ.get(_URL):  # A server's key goes to no other.
        return active if given.rstrip("/") == url.rstrip("/") else {}
    is_local = urlsplit(url).hostname in LOOPBACK_HOSTS
    if is_local and _listens(url):
        return active
    why = "is not running" if is_local else f"is on another machine. To send runs there, set {_PROFILE}={name}"
    print(f"Your Prefect profile '{name}' is not used: its server {why}.", flush=True)
    return {}


def _read_profiles(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        if os.environ.get(_PROFILE) and not isinstance(error, FileNotFoundError):
            raise BedsideError(f"Prefect's {file.name} cannot be read. Repair it, or unset {_PROFILE}.") from None
        return {}


def _listens(url: str) -> bool:
    address = urlsplit(url)
    with suppress(OSError, ValueError):
        socket.create_connection((address.hostname, address.port or socket.getservbyname(address.scheme)), 5).close()
        return True
    return False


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

"""Opening the page in the user's browser without showing its address to the machine's other users."""

import html
import os
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from bedside.core.files import write_text
from bedside.core.workspace import Workspace


@contextmanager
def opened_in_browser(workspace: Workspace, address: str) -> Iterator[None]:
    """Anyone can read a program's arguments, so the browser is given a private file that leads on to the address."""
    # Without a display, a text browser would take over the terminal.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        yield
        return
    file = workspace.private / f"review-{os.getpid()}.html"
    write_text(file, f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">\n', owner_only=True)
    try:
        Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
        yield
    finally:
        file.unlink(missing_ok=True)

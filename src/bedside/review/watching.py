"""Values that are read again when their files change, since runs and other commands go on during a review."""

from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path
from typing import Generic, TypeVar

Value = TypeVar("Value")
Watch = Callable[[Iterable[Path]], None]


class Watched(Generic[Value]):
    def __init__(self, read: Callable[[Watch], Value]) -> None:
        """`read` passes the files that it depends on to its argument, before it opens them."""
        self._read = read
        self._held: tuple[Value, dict[Path, object], date] | None = None

    def get(self) -> Value:
        if self._held:
            value, seen, day = self._held
            # Consent expires while no file changes.
            if day == date.today() and all(_status(path) == status for path, status in seen.items()):
                return value
        self._held, seen, day = None, {}, date.today()
        value = self._read(lambda paths: seen.update({path: _status(path) for path in paths}))
        self._held = value, seen, day
        return value


def _status(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns

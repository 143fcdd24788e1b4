"""A ward's rounds as a Prefect flow. Prefect is told counts, and never a bed's or a file's name."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from prefect import flow, get_run_logger
from prefect.states import Failed, State

from bedside.timelines.rounds import rounds


@flow(name="bedside-rounds")
def ward_rounds(model: str, path: str, out: str, options: dict[str, Any] | None = None) -> State | None:
    """`options` are the keywords of `bedside.rounds`. Last night is reported even if no bed recorded it."""
    options = options or {}
    today = datetime.now(ZoneInfo(zone) if (zone := options.get("timezone")) else None).date()
    # In a fresh process, because the beds' workers are forked, and this one has Prefect's threads.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        work = process.submit(rounds, model, path, out, through=today - timedelta(1), **options)
        if error := work.exception():
            return Failed(message=f"The rounds stopped ({type(error).__name__}). Run `bedside rounds` to see why.")
    counts = ", ".join(f"{count} {verdict}" for verdict, count in work.result().counts().items())
    get_run_logger().info(f"{work.result().done} night(s) were new or changed. Beds on the latest night: {counts}.")
    return None

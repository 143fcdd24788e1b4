"""A ward's rounds, served by `bedside schedule` against a real Prefect server."""

import csv
import json
import re
import signal

import httpx

from bedside.pipeline.studies.catalog import create_workspace
from support.nights import template_export, write_night
from support.ward import NAME, Ward, read_until, wait_until


def test_scheduled_rounds_report_last_night_and_name_no_bed_or_file_to_prefect(tmp_path):
    write_night(tmp_path / f"ward/{NAME}/{NAME}.csv", "2026-03-14T22:00", [("left", 150)])
    (tmp_path / f"ward/{NAME}/{NAME} 2026-03-15.csv").touch()
    (tmp_path / "beds.csv").write_text(f"bed,minutes\n{NAME},100\n")
    rounds = "--rounds", template_export(tmp_path / "model"), "../ward", "../out", "--intervals", "../beds.csv"
    process = Ward(create_workspace(tmp_path / "workspace", "empty").root).start(
        *("bedside", "schedule", "--cron", "* * * * * */10", "--port", "0", *rounds),
        PREFECT_RUNNER_POLL_FREQUENCY="2",
        PREFECT_SERVER_SERVICES_SCHEDULER_MAX_RUNS="3",
    )
    try:
        address = re.search(r"http://[\d.:]+", read_until(process, "See the runs"))[0]

        def listed(what):
            return httpx.post(f"{address}/api/{what}/filter", json={}, trust_env=False, timeout=None).text

        wait_until(lambda: "Finished in state" in listed("logs"), "a run to end", pause=2)
        told = [listed(what) for what in ("logs", "flow_runs", "deployments")]
    finally:
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert "COMPLETED" in {run["state_type"] for run in json.loads(told[1])}
    assert "1 cannot-tell" in told[0] and NAME not in "".join(told)
    latest, *_, first = csv.DictReader((tmp_path / "out/rounds.csv").read_text().splitlines())
    assert (latest["verdict"], first["overdue_minutes"]) == ("cannot-tell", "50.0")

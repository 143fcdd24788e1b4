"""What `bedside ui` serves, in a browser. It is one test, so that each server starts once."""

import re
import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from bedside.pipeline.params import load_params
from bedside.tracking import registry
from bedside.tracking.runs import find_or_create_run, log_metrics
from bedside.tracking.store import open_store
from support.ward import MARKUP_LABEL, read_until

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
# It only keeps a broken page from hanging the suite.
PATIENCE_MILLISECONDS = 180_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 720}
# Only loopback can be reached. The list of requests shows whether a page tried more.
OPTIONS = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
RIVALS = {
    "open": {"dataset": "postures", "model": "posture-cnn", "open_set": {"unknown": ["sitting"]}},
    "probe": {"dataset": "faces", "model": "probe"},
    "safe": {"dataset": "faces", "model": "safe-yolo", "train": {"image_size": 64, "epochs": 2}},
}
FIGURES = {"accuracy": 0.8, "accuracy_low": 0.7, "accuracy_high": 0.9, "validation/accuracy": 0.6}
# The least room between the words of two cells that are side by side.
NARROWEST_GAP = """table => {
    const words = cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        range.setEnd(cell.lastChild, cell.lastChild.data.trimEnd().length);
        return range.getBoundingClientRect();
    };
    const gaps = ({cells}) => [1, 2].map(n => words(cells[n]).left - words(cells[n - 1]).right);
    return Math.min(...[...table.rows].flatMap(gaps));
}"""


def test_mlflow_and_prefect_show_the_results_and_ask_no_other_machine(ward, guard, tmp_path):
    add_rivals(ward)
    attempts, asked = tmp_path / "attempts.txt", []
    options = ("--mlflow-port", "0", "--prefect-port", "0")
    servers = ward.start("bedside", "ui", *options, **guard | {"GUARD_LOG": str(attempts)})
    results, models, prefect = (
        read_until(servers, opening).split()[-1] for opening in ("Results:", "Registered models:", "Prefect:")
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OPTIONS)
        page = browser.new_page(viewport=LAPTOP, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("request", lambda request: asked.append(request.url))
        check_the_results_outlast_back_and_a_reload(page, results)
        check_the_registry_holds_for_any_champion(page, models)
        check_prefects_summary_shows_its_verdicts(page, prefect)
    servers.send_signal(signal.SIGTERM)
    servers.communicate()
    assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []
    assert not attempts.exists()


def add_rivals(ward):
    """Logged as a training logs them, with figures that are made up."""
    for name, settings in RIVALS.items():
        ward.set(f"experiments.{name}", settings)
    params = load_params(ward.workspace)
    with open_store(ward.workspace) as client:
        for name in RIVALS:
            run_id = find_or_create_run(client, params.experiment(ward.workspace, name), name).info.run_id
            log_metrics(client, run_id, FIGURES | ({"validation/known_accuracy": 0.75} if name == "open" else {}))
        registry.crown(client, "faces", "1")


def cells_of(page, run):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=run, exact=True)).get_by_role("cell")


def check_the_results_outlast_back_and_a_reload(page, address):
    def is_side_by_side():
        name, differences, accuracy = (cells_of(page, "safe").nth(n) for n in range(3))
        expect(differences).to_have_text(re.compile(r"safe-yolo, .*caa.*"))
        expect(accuracy).to_have_text("0.800 (0.700 to 0.900)")
        for cell in (name, differences, accuracy):
            expect(cell).to_be_in_viewport(ratio=1)
            assert cell.evaluate(
                "cell => [cell, ...cell.querySelectorAll('*')].every(e => e.scrollWidth <= cell.clientWidth)"
            )

    page.goto(address)  # On a first visit MLflow's assistant takes a quarter of the window.
    is_side_by_side()
    expect(cells_of(page, "yolo").nth(1)).to_have_text(re.compile(r"^yolo11n(?!.*caa)"))
    expect(cells_of(page, "probe").nth(1)).to_have_text(re.compile(r"^probe(?!.*(epochs|optimizer|learning_rate))"))
    page.reload()
    is_side_by_side()
    # An open set's two validation accuracies are told apart, here and on its own page.
    expect(cells_of(page, "open").nth(3)).to_have_text("0.600; known classes before refusals: 0.750")
    link = page.get_by_role("link", name="open", exact=True)
    page.evaluate("address => location.assign(address)", link.get_attribute("href"))  # A click opens another tab.
    expect(page.get_by_role("heading", name="open", exact=True)).to_be_visible()
    expect(page.get_by_text("on known classes and before refusals")).to_be_visible()
    page.go_back()
    is_side_by_side()


def check_the_registry_holds_for_any_champion(page, address):
    page.goto(address.replace("/models", "/models/faces"))
    expect(page.get_by_text("Deploy the version with the alias")).to_be_visible()
    page.goto(address.replace("/models", "/models/faces/versions/1"))
    expect(page.locator("td", has_text=MARKUP_LABEL).first).to_be_attached()
    figures = page.locator("table", has_text="(interval)").last
    expect(figures.locator("td").nth(2)).to_have_text(re.compile(r"^\d\.\d{3} \(\d\.\d{3} to \d\.\d{3}\)$"))
    assert figures.evaluate(NARROWEST_GAP) >= 10


def check_prefects_summary_shows_its_verdicts(page, address):
    (summary,) = page.request.post(f"{address}/api/artifacts/filter", data={}).json()
    home = page.request.get(address, headers={"accept": "text/html"}).url  # It leads to the current UI.
    page.goto(f"{home.rstrip('/')}/artifacts/artifact/{summary['id']}")
    verdicts = page.locator("strong", has_text=re.compile("champion|Do not share|model compared"))
    expect(page.get_by_text(MARKUP_LABEL).first).to_be_attached()
    expect(verdicts.nth(3)).to_be_attached()
    for window in (LAPTOP, PHONE):
        page.set_viewport_size(window)
        for verdict in verdicts.all():
            verdict.evaluate("verdict => verdict.scrollIntoView({block: 'center'})")
            expect(verdict).to_be_in_viewport(ratio=0.99)

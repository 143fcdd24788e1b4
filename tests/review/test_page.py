import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from bedside.access.paths import record_path
from bedside.core import manifest
from bedside.core.files import read_json, write_json
from bedside.core.tables import write_csv
from bedside.sources.labels.store import labels_file
from bedside.sources.phantoms.faces import draw
from support.sources import encoded, write

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
# It only keeps a broken page from hanging the suite.
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    # A refusal has the status 409, which the browser logs.
    page.on("console", lambda said: said.type == "error" and "409" not in said.text and problems.append(said.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
    yield page
    page.close()
    assert not problems


def test_a_suspect_label_is_corrected_by_keyboard_undone_and_kept_over_a_restart(ward, serve, page):
    page.goto(serve().server.address)
    page.get_by_role("button", name="Suspect labels").click()
    expect(page.locator("#opinion")).to_contain_text("The probe says positive")
    expect(page.locator("#facts")).to_contain_text(ward.MISLABELLED)
    for position, key in enumerate("2xa", 2):
        page.keyboard.press(key)
        expect(page.locator("#position")).to_contain_text(f"{position} of")
    expect(page.locator(".mark")).to_have_text(["changed", "excluded", "accepted"])
    page.keyboard.type("uuu")
    expect(page.locator(".mark")).to_have_count(0)
    expect(page.locator("#label")).to_have_text("neutral")
    page.keyboard.press("2")
    expect(page.locator("#status")).to_contain_text("Corrected neutral to positive")

    page.goto(serve().server.address)
    page.get_by_label("Review").select_option("changed")
    expect(page.locator("#position")).to_have_text("1 of 1")
    expect(page.locator("#label")).to_have_text("positive")
    assert ward.rows()[ward.MISLABELLED]["label"] == "positive"
    page.keyboard.press("v")
    expect(page.locator("#label")).to_have_text("neutral")


def test_a_score_is_given_by_its_own_digit(ward, serve, page):
    params = read_json(ward.workspace.params_file)
    params["datasets"]["ward"]["labels"] = {"ordered": [0, 2, 10]}
    write_json(ward.workspace.params_file, params)
    files = [path.relative_to(ward.photos) for path in ward.photos.rglob("*.jpg")]
    write_csv(ward.photos / "scores.csv", ["path", "label"], [{"path": str(file), "label": 10} for file in files])
    page.goto(serve().server.address)
    expect(page.locator("#label")).to_have_text("10")
    expect(page.locator("#labels button")).to_have_text(["0 0", "2 2", "10"])
    page.keyboard.press("2")
    expect(page.locator("#status")).to_contain_text("Corrected 10 to 2")


def test_a_change_never_lands_on_a_sample_that_was_not_on_the_screen(ward, review, page):
    page.goto(review.server.address)
    expect(page.locator("#position")).to_contain_text("1 of")
    page.evaluate(
        "[...'xx'].forEach(key => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
    )
    expect(page.locator("#status")).to_contain_text("ignored")
    # A double click whose halves fall on either side of the reply.
    page.get_by_role("button", name="Exclude X").click()
    expect(page.locator("#position")).to_contain_text("3 of")
    page.get_by_role("button", name="Exclude X").dispatch_event("click", {"detail": 2})
    page.keyboard.type("cpain\n")
    expect(page.locator("#status")).to_contain_text("That is a new class")
    expect(page.locator(".mark")).to_have_text(["excluded", "excluded", "changed"])


def test_a_face_is_chosen_and_a_proposal_accepted(ward, review, page):
    page.goto(f"{review.server.address}#view=faces")
    expect(page.locator("svg .choice")).to_have_count(2)
    page.keyboard.press("2")
    expect(page.locator("svg .choice .patient")).to_have_count(1)
    assert review.cards()[ward.CROWDED]["geometry"]["patient_xyxy"][0] > 240

    page.get_by_role("button", name="Unlabelled").click()
    expect(page.locator("#accept")).to_contain_text("Accept positive")
    page.keyboard.press("a")
    expect(page.locator("#label")).to_have_text("positive")


def test_file_names_and_labels_stay_text_and_fit_a_phone(ward, review, page):
    label = "<script>alert(1)</script><img/src=x/onerror=alert(2)>"
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(review.server.address)
    page.locator("#file").fill("onerror")
    page.keyboard.press("Enter")
    expect(page.locator("#facts")).to_contain_text(ward.HOSTILE)
    page.keyboard.type(f"c{label}\n")
    expect(page.locator("#label")).to_have_text(label)
    expect(page.locator("#labels")).to_contain_text(label)
    assert page.evaluate("Promise.all([...document.images].map(image => image.decode())).then(all => all.length)") >= 3
    assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [1, 390]


def opened(page, review, file=None):
    page.goto(review.server.address)
    expect(page.locator("#position")).to_contain_text("1 of")
    if file:
        page.locator("#file").fill(file)
        page.keyboard.press("Enter")
        expect(page.locator("#facts")).to_contain_text(file)
    return page


def stored(ward, source="ward"):
    file = labels_file(ward.workspace, source)
    return list(read_json(file)["labels"].values()) if file.exists() else []


def test_keys_meant_for_a_menu_a_face_or_the_next_sample_change_no_label(ward, review, page):
    opened(page, review)
    for menu, typed in {"Class": "neutral", "Person": "P2"}.items():
        page.get_by_label(menu).focus()
        page.keyboard.type(typed, delay=40)
        page.keyboard.press("Enter")
    expect(page.locator("#position")).to_have_text("1 of 1")
    expect(page.locator("#facts")).to_contain_text("neutral/P2_0.jpg")
    page.keyboard.type("f2")
    expect(page.locator("#status")).to_contain_text("no face to choose")
    assert stored(ward) == []

    page.keyboard.press("Escape")
    expect(page.locator("#status")).to_be_hidden()
    page.keyboard.press("a")
    expect(page.locator("#status")).to_contain_text("last in the list")
    page.keyboard.press("2")
    expect(page.locator("#status")).to_contain_text("ignored")
    assert stored(ward) == [{"accepted": "neutral"}]


def test_an_older_tab_overwrites_nothing_and_each_tab_undoes_its_own(ward, review, page, browser):
    with browser.new_page() as newer:
        opened(page, review), opened(newer, review)
        newer.keyboard.press("x")
        expect(newer.locator(".mark")).to_have_text(["excluded"])
        page.keyboard.press("1")
        expect(page.locator("#status")).to_contain_text("Another tab")
        expect(page.locator(".mark")).to_have_text(["excluded"])
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("nothing to undo")
        assert stored(ward) == [{"excluded": True}]
        newer.reload()
        expect(newer.locator("#position")).to_contain_text("2 of")
        newer.keyboard.press("u")
        expect(newer.locator("#status")).to_have_text("Undone.")
    assert stored(ward) == []


def test_a_recording_is_labelled_from_its_rejected_first_frame_and_then_left(ward, serve, page):
    page.set_viewport_size({"width": 1366, "height": 650})
    opened(page, review := serve("mats"))
    expect(page.locator("#facts")).to_contain_text("Rejected")
    expect(page.locator("#controls")).to_be_in_viewport(ratio=1)
    file = page.locator(".tile").first.get_attribute("title")
    page.keyboard.type("wcprone\n")
    expect(page.locator("#position")).to_contain_text("6 of")
    expect(page.locator("#facts")).not_to_contain_text(file)
    assert len(review.get("listing", label="prone").json()["queue"]["samples"]) == 5
    ward.run("collect", key="mats")
    assert manifest.read(ward.workspace.source("mats", "collect"))["label"].eq("prone").sum() == 5


def test_a_new_batch_gets_its_datasets_labels_and_proposals_whatever_was_undone(ward, serve, page, tmp_path):
    params = read_json(ward.workspace.params_file)
    params["sources"]["march"] = params["sources"]["ward"]
    params["datasets"]["ward"]["sources"].append("march")
    params["datasets"]["ward"]["labels"] = {"map": {"positive": "smiling"}}
    write_json(ward.workspace.params_file, params)
    smile = encoded(Image.fromarray(draw(1, "positive", 1)), "JPEG")
    record_path(ward.workspace, "march", write(tmp_path / "march", {"P40_1.jpg": smile}))
    ward.run("collect", "locate", key="march")
    page.goto(serve("march").server.address)
    expect(page.locator("#accept")).to_contain_text("Accept positive")
    expect(page.locator("#labels button")).to_have_text(["neutral 1", "positive 2"])
    page.keyboard.type("csmiling\n")
    expect(page.locator("#label")).to_have_text("smiling")
    page.keyboard.press("u")
    expect(page.locator("#accept")).to_contain_text("Accept positive")


def test_a_key_counts_if_the_list_reloads_around_the_same_card(ward, review, page):
    page.goto(review.server.address)
    expect(page.locator("#label")).not_to_be_empty()
    page.evaluate("for (const one of ['[data-view=browse]', '[data-key=x]']) document.querySelector(one).click()")
    expect(page.locator("#status")).not_to_be_empty()
    assert [one.get("excluded") for one in stored(ward)] == [True]


def test_choosing_a_face_is_no_check_of_the_label_and_is_taken_back_by_itself(ward, review, page):
    page.goto(f"{review.server.address}#view=faces")
    expect(page.locator("svg .choice")).to_have_count(2)
    page.keyboard.press("a")
    expect(page.locator("#status")).to_contain_text("Press the number")
    page.keyboard.press("2")
    expect(page.locator(".mark")).to_have_text("chosen")
    assert review.cards()[ward.CROWDED]["state"] == "to review"
    review.change(ward.sample(ward.CROWDED), "revert")
    assert [*stored(ward)[0]] == ["face_xyxy"]
    page.reload()
    page.get_by_role("button", name="Revert").click()
    expect(page.locator(".mark")).to_have_count(0)
    assert stored(ward) == []


def test_counts_follow_filters_and_changes_and_a_changed_file_is_named(ward, review, page):
    page.set_viewport_size({"width": 1366, "height": 650})
    (ward.photos / ward.MISLABELLED).write_bytes(b"something else")
    opened(page, review).get_by_label("Person").select_option("P3")
    classes = page.get_by_label("Class").locator("option")
    expect(classes).to_have_text(["All", "neutral · 2"])
    expect(page.locator("#position")).to_have_text("1 of 2")
    expect(page.locator("#detail")).to_be_in_viewport(ratio=1)
    page.keyboard.press("2")
    expect(classes).to_have_text(["All", "neutral · 1", "positive · 1"])
    page.reload()
    expect(page.locator("#position")).to_have_text("2 of 2")
    expect(page.locator("#pictures")).to_contain_text("This file has changed or gone")

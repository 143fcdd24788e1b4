import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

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
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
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

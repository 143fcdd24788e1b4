"""The report in a browser, as wide as a phone."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from bedside.tracking import promotion, registry
from bedside.tracking.erasure import mark
from bedside.tracking.store import open_store
from report.made_up import Study, audit, first_takes, ward
from support.rows import row

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

PHONE, A4_WITHOUT_MARGINS = 390, 688
MARKUP = "<img src=x onerror=alert(1)>"
# The smallest lettering, and the widest thing that neither fits nor lies in a box that scrolls.
MEASURE = """() => {
    document.querySelectorAll("details").forEach(part => part.open = true);
    const all = [...document.body.querySelectorAll("*")];
    const cut = all.filter(e => !e.closest(".scrolls") && e.clientWidth && e.scrollWidth > e.clientWidth + 6);
    return [
        document.documentElement.scrollWidth,
        Math.min(...all.map(e => parseFloat(getComputedStyle(e).fontSize))),
        Math.max(0, ...[...document.images].map(e => e.naturalWidth / e.clientWidth)),
        cut.map(e => e.outerHTML.slice(0, 80)),
    ];
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def read(browser):
    """Opens a report, checks that all of it fits a phone and A4 legibly, and gives the text under a selector."""
    page = browser.new_page(offline=True)

    def opened(path):
        page.goto(path.as_uri())
        for media, width in {"print": A4_WITHOUT_MARGINS, "screen": PHONE}.items():
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            spread, smallest_px, pixels_per_px, cut = page.evaluate(MEASURE)
            assert (spread, cut) == (width, [])
            assert smallest_px >= 10 and pixels_per_px < 2  # A plot's 9 pt at 160 dpi is then 10 px too.
        return lambda selector: " ".join(" ".join(page.locator(selector).all_inner_texts()).split())

    yield opened
    page.close()


def test_rejections_are_counted_explained_and_never_contradicted(workspace, read):
    study, rows = Study(workspace), ward(["calm", MARKUP])
    for dark in [r for r in rows if r["label"] == MARKUP and r["sample"].endswith("-4")]:
        dark["reason"] = "too dark"
    rows += [row(f"x{n}", label=None, shard=None, reason="not an image") for n in range(2)]
    rows += [row(f"y{n}", label=None, shard=None, reason="consent withdrawn") for n in range(1200)]
    study.dataset("ward", rows, audit(plain_gallery=0.05, parrot=0.4, thumbnail=0.1))
    study.train("probe", first_takes(5))
    study.draw_curves("probe")
    text = read(study.report())

    assert (
        "1,215 of 1,332 inputs. Unusable: too dark (13) and not an image (2). "
        "Not meant for use: consent withdrawn (1,200)."
    ) in text("#answer-data")
    assert f"label={MARKUP} 20% too dark (13) far more than the rest" in text("#data")
    assert "test 3 27 3" in text("#data") and "Test: 30 samples of 3 people." in text("#experiments")
    assert "4 people: too few to be sure that it beats always answering" in text("#answer-results")
    assert "on test data, but 3 people are too few to be sure" in text("#results")
    assert "not clearly better" not in text("body")
    assert ",warning,is not clearly better than" in (workspace.reports / "results.csv").read_text()
    assert "They are from s (1,215), and bedside review ward lists them" in text("#answer-data")
    assert "too dark unusable, from s (13)" in text("#data")
    assert "test on blurred pictures of 20 people" in text("#answer-privacy")
    assert "40% of the pictures, where guessing gets 5%." in text("#answer-privacy")
    assert text("#privacy tbody tr >> nth=0").startswith("parrot · over the limit")
    assert text("#privacy").count("over the limit") == 1
    assert "shows no picture of a person" in text("#this-page")


def test_a_models_name_leads_to_its_mistakes(workspace, browser):
    study = Study(workspace)
    study.dataset("ward", ward("ab"))
    for name, count in {"poor": 3, "good": 4, "twin": 4}.items():
        study.train(name, first_takes(count))
    with browser.new_page(viewport={"width": PHONE, "height": 700}) as page:
        page.goto(study.report().as_uri())
        for place, name in {"#answer-results": "twin", "#results": "poor", "#answer-champions": "good"}.items():
            page.locator(place).get_by_role("link", name=name).click()
            expect(page.locator(f"details:has(#experiment-{name}) .matrix")).to_be_in_viewport(ratio=1, timeout=60_000)


def test_the_terminal_leads_with_the_sentences_of_the_page(workspace, read):
    study = Study(workspace)
    study.dataset("ward", ward("ab"), split={"protocol": "leaky"})
    study.train("cheat", first_takes(4))
    text = read(study.report())
    opening = " ".join(workspace.summary_text.read_text().replace("`", "").split()).partition(" variant ")[0]
    for selector in ("#status", "#answer-results", "#answer-champions", "#answer-data", "#answer-privacy"):
        assert text(selector) in opening
    assert "LEAKY: the same people were trained and tested on" in text("#answer-results")
    assert "There is no champion. cheat was never promoted, since its protocol is leaky." in text("#answer-champions")


def test_a_failed_stage_is_named_with_what_it_costs_and_what_to_do(workspace, read):
    study = Study(workspace)
    for dataset, named in {"ward": 0.05, "clinic": 0.6}.items():
        study.dataset(dataset, ward("ab"), audit(plain_gallery=0.05, parrot=named))
    study.train("sound", first_takes(4))
    study.train("broken", first_takes(5))
    study.train("behind", first_takes(4), "clinic")
    assert read(study.report())("#status").startswith("Every stage had finished")
    study.fail("train@broken")
    study.outdate("anonymize@clinic")
    text = read(study.report("failed"))

    assert text("#status") == (
        "The stage train@broken failed or has not run. broken has no up-to-date result. "
        "Run dvc repro train@broken, which prints its error if it fails, and then bedside run. "
        "The stage anonymize@clinic is out of date. behind has no up-to-date result. clinic has no up-to-date data. "
        "clinic has no up-to-date privacy audit. Run bedside run."
    )
    assert "sound is the only model" in text("#answer-results") and "broken" not in text("#results")
    assert "broken (version 2) is champion" in text("#answer-champions")
    assert "clinic: behind (version 1) is champion" in text("#answer-champions")
    assert text("#answer-champions").count("comes from an earlier run") == 2
    assert "clinic: None of 130 inputs so far." in text("#answer-data")
    assert "clinic: Do not share: the audit is missing or out of date" in text("#answer-privacy")

    study.fail("collect@s")
    text = read(study.report("nothing"))
    assert text("#status b") == "The stage collect@s failed or has not run."
    assert "No model has a result" in text("#answer-results")


def test_an_ablation_names_its_best_variant_beside_the_baseline(workspace, read):
    long = "options-eucb-on_options-uib-on_options-caa-on_strength-0p1"
    study = Study(workspace, ablations={"switches": {"base": "x", "reported": {"accuracy": {"plain": 0.84}}}})
    study.dataset("ward", ward("ab", val=24, test=24))
    for variant, counts in {"plain": (3, 4), long: (4, 5), "lucky": (5, 3, 3)}.items():
        for seed in range(2):
            origin = {"name": "switches", "variant": variant, "baseline": variant == "plain"}
            study.train(f"{variant[:7]}_s{seed}", first_takes(*counts[seed:], *counts[:seed]), ablation=origin)
    text = read(study.report())

    assert f"switches: {long} is best. It has accuracy 90%" in text("#answer-results")
    assert "On the 24 people in validation, it clearly beats the baseline (plain)." in text("#answer-results")
    assert "Its lead over the other variants was not measured" in text("#answer-results")
    baseline, best, lucky = (text(f"#results tbody tr >> nth={n}") for n in range(3))
    assert "the baseline" in baseline and "the paper has 0.840" in baseline
    assert "· best" in best and "clearly better +0.200" in best and "2 seeds" in best
    assert "no clear difference" in lucky
    accuracy, when_answered = re.findall(
        r"(\d\.\d+)\s+\(?(\S+ to [\d.]+)", text("#results tbody tr >> nth=2 >> td >> nth=-1")
    )[::2]
    assert accuracy == when_answered, "where all is answered"

    study.train("lucky_s0", first_takes(5), ablation=origin)
    text = read(study.report("lucky"))
    assert f"{long} is best" in text("#answer-results")
    assert "lucky_s0 (version 7) was not promoted: it is part of an ablation" in text("#answer-champions")


def test_an_open_set_says_what_it_refuses_and_why_its_counts_differ(workspace, read):
    study, known = Study(workspace, "frames"), ["left", "right", *(f"supine, pose {n}" for n in range(13))]
    empty = [row(f"e{n}", label="left", shard=None, reason="empty frame") for n in range(128)]
    study.dataset("ward", ward([*known, "sitting", "star"]) + empty)
    open_set = {"unknown": ["sitting"], "validation_unknown": ["star"]}
    study.train("mat", first_takes(4), model="posture-cnn", open_set=open_set)
    text = read(study.report())

    assert "On test it refuses 80% (" in text("#answer-results") and "samples and 20% (" in text("#answer-results")
    assert "the mahalanobis scorer rates a sample stranger than 2.5" in text(".open-set")
    assert "never saw: 'sitting'. The threshold was set on validation, with 'star' as unknown" in text(".open-set")
    assert "mahalanobis · deployed" in text("#experiments") and "max-softmax · deployed" not in text("#experiments")
    assert "test 3 255" in text("#data")
    assert "Test: 240 samples of 3 people. That is the split's 255, less 15 of 'star'" in text("#experiments")
    assert "128 of 1,233 inputs. Not meant for use: empty frame (128)." in text("#answer-data")
    assert "Share unusable" not in text("#data")
    assert "Do not share: pressure maps can identify the sleeper" in text("#answer-privacy")


def test_each_champion_challenge_is_explained(workspace, read):
    study = Study(workspace)
    study.dataset("ward", ward("ab", val=12))

    def after(page, **models):
        for name, is_correct in models.items():
            study.train(name, is_correct)
        return read(study.report(page))("#answer-champions .answer")

    assert after("vacant", first=first_takes(2)).startswith(
        "ward: There is no champion. first (version 1) was not promoted: it is no better than always answering"
    )
    assert after("tie", first=first_takes(3), twin=first_takes(3)) == (
        "ward: first (version 2) is champion. It was promoted: no newcomer did better on validation, and there was no "
        "champion. It tied with twin, and was listed first."
    )
    assert after("kept", first=first_takes(4, 2)) == (
        "ward: first (version 2) stays champion. first (version 4) was not promoted: it tied with the champion on "
        "validation, and a tie keeps the champion. The champion comes from an earlier run, so the figures here are "
        "not its own."
    )
    assert after("won", better=first_takes(5)) == (
        "ward: better (version 5) is champion. It was promoted: it clearly beat the champion before it on validation."
    )
    with open_store(workspace) as client:  # As an earlier release left it.
        client.delete_model_version_tag("ward", "5", promotion.GIST_TAG)
    assert "It was promoted: validation accuracy +0.400" in after("earlier")
    registry.roll_back(workspace, "ward")
    assert "first (version 2) is champion. It was chosen by hand" in after("rolled back")
    with open_store(workspace) as client:
        client.set_registered_model_alias("ward", registry.CHAMPION, "5")
    mark(workspace, ["better-5"])
    del study.given["experiments"]["better"]
    assert after("forgotten").startswith(
        "ward: first (version 2) is champion. It was champion before, and stands in for better (version 5), which "
        "learned from a person who has since been forgotten"
    )

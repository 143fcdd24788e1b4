import json
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from bedside.core.workspace import Workspace
from bedside.evaluation.comparison import compare
from bedside.evaluation.results import VALIDATION_IS_TEST, Result
from bedside.models.experiment import Experiment
from bedside.models.registry import MODELS
from bedside.report.datasets import DatasetFacts
from bedside.report.experiments import ExperimentFacts
from bedside.report.formats import terminal
from bedside.report.templating import say
from report.made_up import Study, first_takes, ward
from support.rows import row

MARKUP = "<b>x</b> | ![i](j) *k* ~~l~~ `m`"


def methods(study):
    """The tags that it renders to, and the text of each paragraph and of each table's row."""
    study.report()
    text = (study.workspace.reports / "methods.md").read_text()
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    page = ElementTree.fromstring(f"<body>{html}</body>")
    lines = [" ".join(" ".join(part.itertext()).split()) for part in page.iter() if part.tag in ("p", "tr")]
    return page, lines


def test_participants_flow_and_groups_add_up_and_single_nobody_out(workspace):
    study, rows = Study(workspace), ward(["calm", MARKUP], train=10, val=4, test=12, takes=1)
    for each in rows:
        person = int(each["subject"][1:])
        each["attributes"] = json.dumps({"ward": "rare" if person == 21 else MARKUP if person % 2 == 0 else "east"})
    rows[0]["reason"] = "too dark"
    study.dataset("ward", [*rows, row("gone", label=None, shard=None, reason="consent withdrawn")])
    study.train("net", lambda person, _: person % 2)
    page, lines = methods(study)

    assert {"People 26 12", f"ward: {MARKUP} 13 (50%) 6 (50%)", "ward: (others) 13 (50%) 6 (50%)"} <= set(lines)
    flow = ["Found 53 53", "Not eligible: consent withdrawn −1 52", "Unusable: too dark −1 51", "Kept 51 51"]
    assert lines[lines.index(flow[0]) :][:4] == flow
    assert any(line.startswith(f"ward={MARKUP} 0.000 (0.000 to 0.390) -1.000 (") for line in lines)
    assert not {"b", "em", "s", "code"} & {part.tag for part in page.iter()}
    (plot,) = page.iter("img")
    assert ElementTree.parse(workspace.reports / plot.get("src")).getroot().tag.endswith("svg")
    assert (
        "ward="
        not in (workspace.reports / "index.html").read_text().partition('id="data"')[2].partition("</section")[0]
    )
    for file in ("methods.md", "index.html", "results.csv", "summary.txt"):
        assert not re.search(r"ward(=|: )(rare|east)", (workspace.reports / file).read_text())


def test_borrowed_public_mats_are_no_participants(workspace):
    study, told = Study(workspace, "frames"), json.dumps({"mattress": "air"})
    study.given["sources"]["open"] = {"kind": "frames", "public": True}
    borrowed = [row(f"o{n}", f"o{n}", group=f"o{n}", split="train", attributes=told) for n in range(8)]
    rows = ward("ab", takes=1) + [each | {"source": "open", "public": True} for each in borrowed]
    study.dataset("ward", rows, sources=["s", "open"], split={"train_only": ["open"]})
    lines = methods(study)[1]
    assert {"People 13 3", "People 14 4 3", "Kept 34 34"} <= set(lines) and "mattress" not in " ".join(lines)


@pytest.mark.parametrize(
    ("settings", "paragraph", "words", "is_said"),
    [
        ({"model": "posture-cnn"}, "refusal", "below a confidence", True),
        ({"model": "posture-cnn", "ordered": True}, "refusal", "below a confidence", False),
        ({"model": "probe"}, "testing", "covered", True),
        ({"model": "probe", "needs_mouth": False}, "testing", "covered", False),
        ({"model": "probe", "train": {"max_originals": 20}}, "model", "copies", False),
        ({"model": "safe-yolo", "train": {"max_originals": 20}}, "model", "copies", True),
        ({"model": "safe-yolo"}, "testing", "box was on the face", True),
        ({"model": "/home/someone/net.py:Net"}, "model", "someone", False),
    ],
)
def test_a_description_follows_the_params(settings, paragraph, words, is_said):
    summary = SimpleNamespace(parameters=1, folds=1)
    others = {"refusal": [None], "testing": [summary, True], "model": [summary]}[paragraph]
    assert (words in say(paragraph, Experiment(dataset="ward", **settings), *others)) == is_said


def test_a_leak_and_a_validation_on_the_test_people_are_owned_up_to(workspace):
    study = Study(workspace)
    study.dataset("ward", ward("ab"), split={"protocol": "leaky"})
    study.dataset("pair", ward("ac"))
    study.train("cheat", first_takes(5))
    study.train("two", first_takes(4), "pair", history=[{"train_loss": 1}])
    leaky, pair = " ".join(methods(study)[1]).split("The source 's'")[1:]
    assert "LEAKY" in leaky and "by person" not in leaky and VALIDATION_IS_TEST not in leaky
    assert "LEAKY" not in pair and "by person" in pair and VALIDATION_IS_TEST in pair
    assert VALIDATION_IS_TEST in (workspace.reports / "index.html").read_text()
    assert "LEAKY" in (workspace.reports / "figures" / "cheat.calibration.svg").read_text()
    assert max(map(len, workspace.summary_text.read_text().splitlines())) <= 100


def test_a_scale_is_ranked_and_written_up_by_its_mean_error(workspace):
    study, rows = Study(workspace), ward(["0", "2", "10"])
    study.dataset("ward", [each | {"score": float(each["label"])} for each in rows], labels={"ordered": True})
    study.train("poor", first_takes(2))
    study.train("good", first_takes(5))
    lines = methods(study)[1]
    assert "from '0' to '10'" in " ".join(lines) and not any(line.startswith("recall") for line in lines)
    results = [Result.read(study.params.experiment(workspace, name)) for name in ("poor", "good")]
    table = compare(results, best_first=True)
    assert (table.metric, [each.variant for each in table.rows[:2]]) == ("mae", ["good", "poor"])
    assert table.rows[1].verdict == "worse" and not any("never finds" in each for each in table.warnings())
    assert max(map(len, terminal([table]).splitlines())) <= 100 and "…" not in terminal([table])


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        *((name, {}, "random weights") for name in {family.package: name for name, family in MODELS.items()}.values()),
        ("timm/resnet18.a1_in1k", {}, "pretrained weights"),
        ("timm/resnet18", {"pretrained": "/home/someone/theirs"}, "'theirs'"),
    ],
)
def test_every_kind_of_model_is_described_as_it_was_trained(tmp_path, model, options, said):
    study = Study(Workspace(tmp_path), kind="frames" if model == "posture-cnn" else "photos")
    dataset = study.dataset("ward", ward("ab", takes=1))
    study.train("one", first_takes(1), model=model, options=options)
    data = DatasetFacts.read(dataset, {f"{stage}@ward" for stage in ("split", "filter")})
    facts = ExperimentFacts.read(Result.read(study.params.experiment(study.workspace, "one")), {"ward": data}, 1)
    text = facts.description
    is_network = model != "probe"
    assert (said in text, "for 5 epochs" in text) == (is_network, is_network)
    assert ("blurred" in text) == (is_network and model != "posture-cnn") and "someone" not in text

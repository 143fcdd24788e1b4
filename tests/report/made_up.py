"""A workspace as a run leaves it, without the run: made-up rows and answers, scored and stored by the real code."""

import shutil
from itertools import product

import numpy as np
import pytest

from bedside.core import manifest
from bedside.core.files import remove, write_json
from bedside.core.intervals import Estimate, wilson_interval
from bedside.core.numerals import in_order
from bedside.dataset import filters
from bedside.dataset.split import assignment
from bedside.evaluation import plots
from bedside.evaluation.outcomes import outcomes
from bedside.evaluation.results import DETAILS_FILE, PREDICTIONS_FILE, VALIDATION_FILE
from bedside.evaluation.risk import OTHER_PHOTOS, ExpressionKept, Risk
from bedside.evaluation.summary import detail, summarize
from bedside.evaluation.views import CONSTANT, VALIDATION, constant, headline, side_views
from bedside.models.open_set.detector import NoveltyRule
from bedside.pipeline.params import validate
from bedside.stages import report
from bedside.tracking.runs import FINGERPRINT_TAG, runs_with
from bedside.tracking.store import experiment_id
from bedside.training.prediction import Predictions
from bedside.training.record import Fit, Record
from support.rows import row, table


def ward(labels, train=6, val=4, test=3, takes=5, **columns):
    """Everyone shows every label so many times. `take` counts a person's samples of one label."""
    splits = ["train"] * train + ["val"] * val + ["test"] * test
    return [
        row(f"{n}-{label}-{take}", f"p{n}", label, group=f"p{n}", split=split, duplicate=f"{n}-{label}-{take}")
        | columns
        for (n, split), label, take in product(enumerate(splits), labels, range(takes))
    ]


def audit(people=20, gallery=OTHER_PHOTOS, **named):
    def rate(share):
        return Estimate(share, *wilson_interval(share, people))

    attacks = {name: {"rank1": rate(share), "rank5": rate(min(1, 2 * share))} for name, share in named.items()}
    chance = {"rank1": 1 / people, "rank5": min(1, 5 / people)}
    kept = ExpressionKept(photos=80, chance=0.5, untouched=rate(0.9), anonymized=rate(0.8), loss=Estimate(0.1, 0, 0.2))
    return Risk(people=people, photos=2 * people, gallery=gallery, chance=chance, attacks=attacks, expression=kept)


def first_takes(*counts):
    """Correct on so many of each person's takes of a label, using the counts in turn."""
    return lambda person, take: take < counts[person % len(counts)]


class Study:
    def __init__(self, workspace, kind="photos", ablations=None):
        self.workspace, self.lock, self.trainings = workspace, {}, 0
        source = {"kind": kind, "one_photo_per_person": True}
        self.given = {"sources": {"s": source}, "datasets": {}, "experiments": {}, "ablations": ablations or {}}
        self._built("collect@s", workspace.summary("collect", "s"))
        self._built("locate@s", workspace.summary("locate", "s"), "collect@s")

    @property
    def params(self):
        return validate(self.given)

    def dataset(self, name, rows, risk=None, **settings):
        self.given["datasets"][name] = {"sources": ["s"], **settings}
        dataset, rows, before = self.params.dataset(self.workspace, name), table(rows), "locate@s"
        contract = [{"promise": "every class is in the training data", "held": True, "violations": 0}]
        summaries = {"split": assignment.describe(rows), "filter": filters.describe(rows) | {"contract": contract}}
        for stage in ("split", "anonymize", "augment", "filter"):
            manifest.write(dataset.folder(stage), rows)
            write_json(dataset.summary(stage), summaries.get(stage, {}))
            before = self._built(f"{stage}@{name}", dataset.summary(stage), before)
        (risk or Risk()).write(dataset.summary("audit"))
        self._built(f"audit@{name}", dataset.summary("audit"), f"anonymize@{name}")
        return dataset

    def train(self, name, is_correct, dataset="ward", history=None, **settings):
        """An open-set model refuses where it would be wrong on a known class, and correct on an unknown one."""
        self.given["experiments"][name] = {"dataset": dataset, "model": "sge-efficientnet", **settings}
        experiment, self.trainings = self.params.experiment(self.workspace, name), self.trainings + 1
        rows, open_set = experiment.dataset.manifest("filter").dropna(subset="shard"), experiment.settings.open_set
        unknown = {"val": open_set.validation_unknown, "test": open_set.unknown} if open_set else {}
        classes = in_order(set(rows["label"]).difference(*unknown.values()))
        tested, validated = (
            _answers(
                rows[rows["split"].eq(split) & rows["label"].isin(classes + unknown.get(split, []))],
                classes,
                is_correct,
                open_set,
                experiment.settings.scale(classes),
            )
            for split in ("test", "val")
        )
        history = history or [{"train_loss": 1 / epoch, "val_accuracy": 0.9 - 0.5 / epoch} for epoch in range(1, 6)]
        aurocs = {"mahalanobis": 0.8} if unknown.get("val") else {}
        decision = NoveltyRule(scorer="mahalanobis", threshold=2.5, validation_auroc=aurocs) if open_set else None
        fit = Fit(
            parameters=304_251, history=history, best_epoch=len(history), details=decision, weights_bytes=1_200_000
        )
        record = Record(fingerprint=f"{name}-{self.trainings}", experiment={}, classes=classes, fits={"model": fit})
        record.write(experiment.folder("train"))
        _evaluate(experiment, record, tested, validated)
        before = f"filter@{dataset}"
        for stage in ("train", "evaluate", "export"):
            experiment.folder(stage).mkdir(exist_ok=True)
            before = self._built(f"{stage}@{name}", experiment.folder(stage), before)

    def draw_curves(self, name):
        (folder := self.workspace.plots(name)).mkdir(parents=True)
        plots.draw_history(folder, self.params.experiment(self.workspace, name).record().fits, name)

    def fail(self, stage):
        """DVC deletes a stage's outputs before it runs, and leaves those of later stages."""
        remove(self.workspace.root / self.lock[stage]["outs"][0]["path"])

    def outdate(self, stage):
        self.lock[stage]["deps"][0]["md5"] = "of an earlier input"

    def report(self, name="index"):
        """Runs the stage, and gives a copy of its page."""
        write_json(self.workspace.root / "dvc.lock", {"stages": self.lock})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(report, "publish", _publish)
            report.main(self.workspace, self.params, "")
        return shutil.copy(self.workspace.reports / "index.html", self.workspace.root / f"{name}.html")

    def _built(self, stage, output, after=None):
        if not output.exists():
            write_json(output, {})
        outs = [{"path": str(output.relative_to(self.workspace.root)), "md5": "same"}]
        self.lock[stage] = {"outs": outs, "deps": [dict(self.lock[after]["outs"][0])] if after else []}
        return stage


def _answers(rows, classes, is_correct, open_set, scale):
    parts = rows["sample"].str.split("-")
    correct = np.array([is_correct(int(part[0]), int(part[-1])) for part in parts])
    truth = np.array([classes.index(label) if label in classes else -1 for label in rows["label"]])
    scores = np.eye(len(classes))[np.where(correct, truth, truth + 1) % len(classes)] * 0.8 + 0.05
    if not open_set:
        return outcomes(rows, Predictions(scores), classes, None, scale).assign(seen=False, fit="model")
    refused = correct == (truth < 0)
    novelty = {"mahalanobis": 5.0 * refused, "max-softmax": 1.0 * (truth < 0)}
    predictions = Predictions(scores, novelty=novelty, unknown=refused)
    return outcomes(rows, predictions, classes, "mahalanobis").assign(seen=False, fit="model")


def _evaluate(experiment, record, tested, validated):
    classes, folder, views = record.classes, experiment.folder("evaluate"), {}
    for view, answers in {"main": tested, VALIDATION: validated}.items():
        views |= {view: headline(answers, classes), CONSTANT[view]: constant(answers, classes, classes[0])}
    views |= side_views(tested, classes, {}, filters.offered(experiment.dataset.manifest("filter")))
    details = detail(views, record, tested, validated, plots.confusion_counts(tested, classes))
    write_json(folder / DETAILS_FILE, details.model_dump())
    for file, answers in {PREDICTIONS_FILE: tested, VALIDATION_FILE: validated}.items():
        answers.drop(columns="box").to_parquet(folder / file)
    summary = summarize(views, record, tested, experiment.dataset, classes[0])
    write_json(experiment.workspace.summary("evaluate", experiment.name), summary.model_dump())


def _publish(client, result, *_):
    """A run without the export, which no made-up model has."""
    home, fingerprint = experiment_id(result.experiment.workspace, client, "made-up"), result.details.fingerprint
    if not runs_with(client, [home], fingerprint):
        run = client.create_run(home, tags={FINGERPRINT_TAG: fingerprint})
        client.log_metric(run.info.run_id, "latency_ms", 2.0)
    return runs_with(client, [home], fingerprint)[0]

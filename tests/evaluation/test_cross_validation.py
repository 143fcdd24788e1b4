"""Train and evaluate over folds, with real networks on simulated mats."""

import math
import statistics
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bedside.core.files import read_json, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.split.partitions import partitions
from bedside.evaluation.results import Result, result_rows
from bedside.pipeline.params import validate
from bedside.report.datasets import DatasetFacts
from bedside.report.experiments import ExperimentFacts
from bedside.training import folds
from bedside.training.prediction import predict

MATS = {"phantom": {"subjects": 5, "samples_per_class": 1}, "public": True, "kind": "frames", "frame_step": 4}
TINY = {"dataset": "mats", "model": "posture-cnn", "options": {"widths": [8, 8]}}
PARAMS = {
    "sources": {"mats": MATS | {"grid": [64, 32]}},
    "datasets": {"mats": {"sources": ["mats"], "split": {"folds": 3}}},
    "experiments": {
        "plain": TINY | {"train": {"epochs": 3, "patience": 1}},
        "open": TINY | {"train": {"epochs": 1}, "open_set": {"unknown": ["sitting"], "scorer": "mahalanobis"}},
    },
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    workspace, params = Workspace(tmp_path_factory.mktemp("folds")), validate(PARAMS)
    jobs, epochs, fit = {}, [], folds._fitted

    def run(key, *stages):
        for stage in stages:
            import_module(f"bedside.stages.{stage}").main(workspace, params, key)

    def watched(job):
        jobs[name, job.out.parent.name] = job
        return fit(job)

    run("mats", "collect", "locate", "join", "split", "anonymize", "augment", "filter")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folds, "_fitted", watched)
        for name in params.experiments:
            folds.train(params.experiment(workspace, name), name, lambda *epoch: epochs.append(epoch))
    run("plain", "evaluate")
    return SimpleNamespace(plain=params.experiment(workspace, "plain"), jobs=jobs, epochs=epochs)


def test_the_export_is_refitted_on_everyone_for_the_epochs_that_the_folds_kept(study):
    record, summary = study.plain.record(), Result.read(study.plain).summary
    assert (record.exported, summary.folds, summary.refitted) == ("refit", 3, True)
    assert study.jobs["plain", "refit"].train.rows["subject"].nunique() == 5
    kept = math.ceil(statistics.median(record.fits[f"fold-{fold}"].best_epoch for fold in range(3)))
    assert len(record.fits["refit"].history) == record.fits["refit"].best_epoch == kept


def test_a_refit_reports_no_validation_figure(study):
    logged = [measures for fit, _, measures in study.epochs if fit == "refit"]
    assert {name for measures in logged + study.plain.record().fits["refit"].history for name in measures} == {
        "train_loss"
    }
    curves = pd.read_csv(Result.read(study.plain).plots / "history.csv")
    assert (curves["val_accuracy"].isna() == (curves["fit"] == "refit")).all()


def test_an_open_set_threshold_comes_from_people_whom_the_refit_did_not_see(study):
    job = study.jobs["open", "refit"]
    trained, held_out = (set(side.rows["subject"]) for side in (job.train, job.val))
    assert held_out and trained.isdisjoint(held_out) and len(trained | held_out) == 5


def test_validation_pools_each_folds_kept_weights_on_its_own_people(study):
    experiment, right, people = study.plain, [], set()
    classes, result = experiment.record().classes, Result.read(experiment)
    for part in partitions(experiment.dataset.manifest("filter"), experiment.dataset.settings.split):
        val = experiment.samples(part.val)
        scores = predict(experiment.folder("train") / part.name, experiment.settings, classes, val).scores
        right += list(scores.argmax(axis=1) == val.targets(classes))
        people |= set(part.val["subject"])
    assert result.summary.views["validation"]["accuracy"].value == pytest.approx(np.mean(right), abs=1e-4)
    assert result.details.sizes["validation"].groups == len(people) > 1


def test_results_have_rows_for_the_constant_answer(study):
    result = Result.read(study.plain)
    labels = pd.read_parquet(study.plain.folder("evaluate") / "predictions.parquet")["label"]
    rows = {(row["view"], row["metric"]): row["value"] for row in result_rows([result])}
    assert rows["commonest-class", "accuracy"] == pytest.approx(labels.value_counts(normalize=True).max(), abs=1e-4)
    assert rows["commonest-class", f"recall/{result.summary.commonest_class}"] == 1
    assert [metric for view, metric in rows if view == "warning"] == result.summary.warnings != []


def test_the_report_accounts_for_the_pooled_samples(study):
    data = DatasetFacts.read(study.plain.dataset, {"split@mats", "anonymize@mats", "filter@mats"})
    validation, test = ExperimentFacts.read(Result.read(study.plain), {"mats": data}, 1).scored_on
    assert test == f"Test: {data.originals.kept} samples of 5 people." and "pooled over the folds" in validation


def test_a_record_of_the_first_release_exports_its_first_fold(study, tmp_path):
    stored = read_json(study.plain.folder("train") / "record.json") | {"version": 1}
    del stored["fits"]["refit"]
    write_json(tmp_path / "record.json", stored)
    record = folds.Record.read(tmp_path)
    assert (record.exported, record.folds) == ("fold-0", 3)

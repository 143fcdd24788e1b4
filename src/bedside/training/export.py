"""Filling an export folder from a trained experiment."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bedside.anonymize.settings import BASIS_FILE, Anonymize
from bedside.core import manifest
from bedside.dataset.samples import Samples
from bedside.export.bundle import NETWORK_FILE, Bundle, Mat, write_bundle
from bedside.export.lookup import basis_md5
from bedside.media.mats.standard import headward
from bedside.models.experiment import Experiment
from bedside.models.family import ProbeFamily
from bedside.models.pretrained import TRAINED_FILE
from bedside.models.runtime import network_input
from bedside.readers.catalog import CATALOG
from bedside.training.prediction import load_network
from bedside.training.record import Record
from bedside.training.stored import StoredExperiment

CHECKED_SAMPLES, _MEASURED_FRAMES = 4, 500


@dataclass(frozen=True)
class ExportFacts:
    """What the model card tells of an export."""

    bundle: Bundle
    originals: pd.DataFrame
    """The manifest rows of its dataset, without the augmented copies."""
    example_input: np.ndarray
    difference: float
    """The largest between the outputs of the trained model and of ONNX Runtime."""
    credits: Sequence[str] = ()
    """Of the public sets that it learned from."""


def export(experiment: StoredExperiment, folder: Path, fit: str | None = None) -> ExportFacts:
    """`fit` names a fold to take instead of the fit that is deployed."""
    settings, record = experiment.settings, experiment.record()
    fit = fit or record.exported
    trained, rows = experiment.folder("train") / fit, manifest.kept(experiment.dataset.manifest("anonymize"))
    checked = experiment.samples(rows.head(CHECKED_SAMPLES))
    example, difference = _write_onnx(trained, settings, record.classes, checked, folder)
    for path in trained.iterdir():  # An open-set scorer's class statistics lie beside the weights.
        if path.name != TRAINED_FILE:
            shutil.copyfile(path, folder / path.name)
    write_bundle(folder, bundle := _describe(experiment, record, rows, fit))
    credits = {CATALOG[source.data].credit or "" for source in experiment.dataset.sources.values() if source.data}
    return ExportFacts(bundle, rows, example, difference, sorted(filter(None, credits)))


def _write_onnx(
    trained: Path, settings: Experiment, classes: list[str], checked: Samples, folder: Path
) -> tuple[np.ndarray, float]:
    if isinstance(family := settings.family, ProbeFamily):
        rows = family.module("fit").measurements(settings, checked)
        return rows[:1], family.module("fit").export_head(trained, settings, rows, folder)
    from bedside.models.conversion import check_onnx, write_onnx  # It loads PyTorch.

    network, inputs = load_network(trained, settings, classes), [network_input(one, settings) for one in checked]
    write_onnx(network, inputs[0], list(family.outputs), folder / NETWORK_FILE)
    return inputs[0], check_onnx(network, inputs, folder / NETWORK_FILE)


def _describe(experiment: StoredExperiment, record: Record, rows: pd.DataFrame, fit: str) -> Bundle:
    dataset, decision = experiment.dataset, record.fits[fit].details
    rows = rows[~rows["source"].isin(dataset.settings.split.train_only)]  # It is for the mat that it was tested on.
    source = dataset.deployed_source
    anonymize, basis = dataset.settings.anonymize, basis_md5(dataset.folder("anonymize") / BASIS_FILE)
    if experiment.settings.family.reads_originals:
        anonymize, basis = Anonymize(method="none", size=anonymize.size), None
    return Bundle(
        name=experiment.name,
        fingerprint=record.fingerprint,
        experiment=experiment.settings.for_training(),  # type: ignore[arg-type]
        classes=record.classes,
        kind=source.kind,
        locate=source.locate,
        anonymize=anonymize,
        basis_md5=basis,
        grid=rows.value_counts(["height", "width"]).idxmax() if source.kind == "frames" else None,
        mat=_mat(experiment, rows) if source.kind == "frames" else None,
        open_set=decision.model_dump(include={"scorer", "threshold"}) if decision else None,
    )


def _mat(experiment: StoredExperiment, rows: pd.DataFrame) -> Mat:
    """Of the source with the most frames."""
    name = rows["source"].value_counts().idxmax()
    source, own = experiment.dataset.sources[str(name)], rows[rows["source"] == name]
    frames = [picture.pixels for picture in experiment.samples(own.iloc[:: math.ceil(len(own) / _MEASURED_FRAMES)])]
    return Mat(
        grid=frames[0].shape[:: -1 if source.head in ("left", "right") else 1],  # type: ignore[arg-type]
        head=source.head,
        mirrored=source.mirrored,
        load=float(f"{np.median([frame.sum() for frame in frames]):.3g}"),
        headward=round(float(np.median([headward(frame) for frame in frames])), 3),
    )

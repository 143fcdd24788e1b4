"""Filling an export folder from a trained experiment."""

import shutil
from pathlib import Path

import pandas as pd

from bedside.config.params import Params
from bedside.config.workspace import Workspace
from bedside.dataset import manifest
from bedside.dataset.examples import Examples
from bedside.export.basis import basis_md5
from bedside.export.bundle import CARD_FILE, NETWORK_FILE, Bundle, write_bundle
from bedside.export.card import model_card
from bedside.export.conversion import check_onnx, write_onnx
from bedside.export.runtime import network_input
from bedside.files import read_json, write_text
from bedside.privacy.surrogate import BASIS_FILE
from bedside.training.checkpoint import WEIGHTS_FILE
from bedside.training.prediction import load_network
from bedside.training.record import Record

CHECKED_SAMPLES = 4


def export(workspace: Workspace, params: Params, name: str, folder: Path) -> None:
    """Under cross-validation, of the first fold's model."""
    experiment, trained = params.experiments[name], workspace.experiment(name, "train")
    record = Record.read(trained)
    rows = manifest.kept(manifest.read(workspace.dataset(experiment.dataset, "anonymize")))
    bundle = _describe(workspace, params, name, record, rows)

    network = load_network(trained / record.exported, experiment, bundle.classes)
    samples = Examples(workspace.dataset_folder(experiment.dataset), rows.head(CHECKED_SAMPLES))
    inputs = [network_input(example, experiment) for example in samples]
    write_onnx(network, inputs[0], list(experiment.family.outputs), folder / NETWORK_FILE)
    difference = check_onnx(network, inputs, folder / NETWORK_FILE)

    if experiment.open_set:  # The scorer's class statistics lie beside the weights.
        for path in (trained / record.exported).iterdir():
            if path.name != WEIGHTS_FILE:
                shutil.copyfile(path, folder / path.name)
    summary = read_json(workspace.summary("evaluate", name))
    write_text(folder / CARD_FILE, model_card(bundle, summary, rows, inputs[0], difference))
    write_bundle(folder, bundle)


def _describe(workspace: Workspace, params: Params, name: str, record: Record, rows: pd.DataFrame) -> Bundle:
    experiment, decision = params.experiments[name], record.fits[record.exported].details
    # Where photos and face crops were mixed, new pictures are taken to be photos: those fail closed.
    source = min(params.sources_of(experiment.dataset), key=lambda source: source.kind != "photos")
    return Bundle(
        name=name,
        experiment=experiment.model_dump(exclude={"ablation", "evaluate"}),  # type: ignore[arg-type]
        classes=record.classes,
        kind=source.kind,
        locate=source.locate,
        anonymize=params.datasets[experiment.dataset].anonymize,
        basis_md5=basis_md5(workspace.dataset(experiment.dataset, "anonymize") / BASIS_FILE),
        grid=rows.value_counts(["height", "width"]).idxmax() if source.kind == "frames" else None,
        open_set=decision.model_dump(include={"scorer", "threshold"}) if decision else None,
    )

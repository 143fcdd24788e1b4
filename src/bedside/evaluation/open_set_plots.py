"""The paper's figures: ROC and precision-recall curves, a 2-D embedding and feature maps."""

from pathlib import Path
from textwrap import fill

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from bedside.dataset.samples import Samples
from bedside.evaluation.plots import WIDTH_INCHES, save
from bedside.models.experiment import Experiment
from bedside.models.open_set.distances import unit_length
from bedside.models.open_set.metrics import curve, open_set_metrics
from bedside.training.prediction import Predictions, load_network

MAX_POINTS = 500
MAX_CLASSES_SHOWN = 20
MAPS_SHOWN = 5


def draw(folder: Path, novelty: dict[str, np.ndarray], is_unknown: np.ndarray, in_use: str) -> None:
    """Aggregate, so it may go anywhere."""
    if is_unknown.all() or not is_unknown.any():
        return
    figure = Figure(figsize=(WIDTH_INCHES, 6.4), layout="constrained")
    roc, precision_recall = figure.subplots(2)
    for scorer, scores in novelty.items():
        points, figures = curve(scores, is_unknown), open_set_metrics(scores, is_unknown)
        label = f"{scorer}{' (in use)' * (scorer == in_use)} {figures['auroc']:.2f}, {figures['aupr']:.2f}"
        style = {"color": "black", "linewidth": 2.5, "zorder": 3} if scorer == in_use else {"linewidth": 1}
        roc.plot(points.false_positive_rate, points.recall, label=label, **style)
        precision_recall.plot(points.recall, points.precision, **style)
    roc.plot([0, 1], [0, 1], ":", color="grey")
    precision_recall.axhline(is_unknown.mean(), linestyle=":", color="grey")
    roc.set(xlabel="known samples refused", ylabel="unknown samples refused", title="ROC")
    precision_recall.set(
        xlabel="unknown samples refused", ylabel="precision", title="Precision and recall", ylim=(0, 1.03)
    )
    figure.legend(loc="outside lower center", title="Scorer, AUROC, AUPR", frameon=False, fontsize=9)
    save(figure, folder / "open_set_curves.png")


def draw_personal(
    folder: Path,
    model_folder: Path,
    experiment: Experiment,
    classes: list[str],
    samples: Samples,
    predictions: Predictions,
) -> None:
    """These show single samples, so they are personal data."""
    labels = samples.rows["label"].to_numpy(str)
    if predictions.embeddings is not None and len(labels) > 2:
        save(_embedding(predictions.embeddings, labels, classes), folder / "embedding.png")
    network = load_network(model_folder, experiment, classes)
    if hasattr(network, "feature_maps"):
        shown = np.unique(labels)[:MAX_CLASSES_SHOWN].tolist()
        # The middle sample of a class is clear of the start of its recording.
        middles = [np.flatnonzero(labels == name)[np.sum(labels == name) // 2] for name in shown]
        inputs = np.stack([experiment.family.input_of(samples.load(index), experiment) for index in middles])
        with torch.no_grad():
            maps = network.feature_maps(torch.from_numpy(inputs)).numpy()  # type: ignore[operator]
        titles = [name if name in classes else f"{name} (unknown)" for name in shown]
        save(_feature_maps(inputs, maps, titles), folder / "feature_maps.png")


def _embedding(features: np.ndarray, labels: np.ndarray, classes: list[str]) -> Figure:
    shown = np.random.default_rng(0).permutation(len(labels))[:MAX_POINTS]
    tsne = TSNE(perplexity=min(30, len(shown) / 3), max_iter=400, random_state=0)
    points, labels = tsne.fit_transform(unit_length(features[shown])), labels[shown]
    figure = Figure(figsize=(WIDTH_INCHES, 3.2 + 0.1 * len(set(labels))), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate(np.unique(labels).tolist()):
        marker, title = ("o", name) if name in classes else ("x", f"{name} (unknown)")
        axes.scatter(*points[labels == name].T, s=18, marker=marker, label=title, color=colormaps["tab20"](index % 20))
    axes.set(xticks=[], yticks=[], title="Test features (t-SNE)")
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9, columnspacing=0.5, handletextpad=0)
    return figure


def _feature_maps(inputs: np.ndarray, maps: np.ndarray, titles: list[str]) -> Figure:
    """A row for each class: its input, then the channels that vary the most."""
    channels = np.argsort(-maps.std(axis=(0, 2, 3)))[:MAPS_SHOWN]
    columns = {"input": inputs.mean(axis=1)} | {f"map\n{channel}": maps[:, channel] for channel in channels}
    figure = Figure(figsize=(WIDTH_INCHES, min(9, 0.5 + 0.65 * len(titles))), layout="compressed")
    for axes, (name, column) in zip(figure.subplots(1, len(columns)), columns.items(), strict=True):
        height, width = column.shape[1:]
        axes.imshow(np.vstack(list(column)), cmap="magma", extent=(0, width / height, len(titles), 0))
        axes.set(xticks=[], yticks=[])
        axes.set_title(name, fontsize=9)
    figure.axes[0].set_yticks(np.arange(len(titles)) + 0.5, [fill(title, 16) for title in titles], fontsize=9)
    return figure

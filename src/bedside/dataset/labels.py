"""From the sources' labels to a dataset's classes."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import pandas as pd

from bedside.core.errors import BedsideError, suggest
from bedside.core.manifest import kept, reject
from bedside.core.scale import Scale
from bedside.dataset.settings import Labels
from bedside.media.table import column_name
from bedside.readers.typos import likely_typos, several_in_one, stray_scores
from bedside.readers.vocabulary import (
    HUMAN_LABELLED,
    LABEL_DROPPED,
    MODEL_LABELLED,
    SEVEN_TO_THREE,
    UNLABELLED,
    is_known_class,
    meaning,
    tidy,
)


def with_column(manifest: pd.DataFrame, column: str | None) -> pd.DataFrame:
    """With the labels of one of a table's other label columns."""
    if not column:
        return manifest
    name, cells = column_name(column), [json.loads(text) for text in manifest["label_cells"].fillna("{}")]
    labels = [each.get(name, own) for each, own in zip(cells, manifest["label"], strict=True)]
    # A model proposes only a source's own label.
    origins = manifest["label_origin"].mask(pd.Series([name in each for each in cells], manifest.index), HUMAN_LABELLED)
    return manifest.assign(label=pd.Series(labels, manifest.index, "str"), label_origin=origins)


def apply_labels(manifest: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Name each row's class, and reject the rows that have none. One that is rejected already loses its label."""
    classes = _classes(set(manifest["label"].dropna()), labels.map)
    dropped = manifest["label"].isin([label for label, name in classes.items() if name is None])
    proposed = manifest["label_origin"].eq(MODEL_LABELLED) & (not labels.accept_model_labels)
    manifest = manifest.assign(label=manifest["label"].mask(manifest["reason"].notna() & (dropped | proposed)))
    manifest = reject(manifest, manifest["label"].isna(), UNLABELLED)
    manifest = reject(reject(manifest, proposed, MODEL_LABELLED), dropped, LABEL_DROPPED)
    renamed = {label: name for label, name in classes.items() if name is not None}
    # A label may get votes and yet win no picture.
    by_meaning = {meaning(label): tidy(name) for label, name in (labels.map | classes).items()}
    votes = {text: _by_class(text, by_meaning) for text in manifest["votes"].dropna().unique()}
    manifest = manifest.assign(
        label=manifest["label"].replace(renamed), votes=manifest["votes"].map(votes).astype("str")
    )
    if labels.ordered:
        manifest = _on_scale(manifest, labels)
    if kept(manifest).empty and manifest["reason"].isin([UNLABELLED, MODEL_LABELLED]).any():
        raise BedsideError(
            "No usable sample has a label that a person gave. Sort the files into a folder for each class, "
            "or label them in `bedside review`, or with `bedside labels export` and `bedside labels import`."
        )
    return manifest


def classes_in(manifest: pd.DataFrame, ordered: bool | list[str]) -> list[str]:
    """Of a manifest whose labels have been applied, in the order of a model's outputs."""
    return Scale.of(ordered, manifest["score"]).levels if ordered else sorted(set(kept(manifest)["label"]))


def refuse_names(manifest: pd.DataFrame, labels: Labels, files: Mapping[str, str]) -> pd.DataFrame:
    """Stop at a class that may be a patient's folder, since class names reach git. `files` is by sample.

    Where no usable sample has such a label, it is only erased.
    """
    if labels.ordered:  # Its classes are even steps, or were typed into the params.
        return manifest
    unconfirmed = ((str(label), rows) for label, rows in manifest.groupby("label") if not labels.confirms(str(label)))
    doubtful = [label for label, rows in unconfirmed if _may_be_a_name(label, rows, files)]
    is_doubtful = manifest["label"].isin(doubtful)
    if not (rows := kept(manifest[is_doubtful])).empty:
        raise BedsideError(
            f"{rows['label'].nunique()} class folder(s) of '{rows['source'].iloc[0]}' may be named after a person: "
            "the name is no known expression or posture, and no two subject ids show it. Class names reach git, so "
            "nothing was written. `bedside inspect PATH` lists the classes. Sort the files into a folder for each "
            "class, or give a `subject_pattern` that captures the person's folder. If it is a real class, confirm it "
            "under the dataset, as in `labels: {map: {wakeful: wakeful}}`. Never write a person's name there."
        )
    return manifest.assign(label=manifest["label"].mask(is_doubtful))


def refuse_typos(written: pd.Series, labels: Labels) -> None:
    """`written` has the usable or scored samples' labels as they were spelled. Refuse names first: this quotes one."""
    unconfirmed = {label for label in set(written) if not labels.confirms(label)}
    if labels.ordered and (stray := min(stray_scores(unconfirmed, labels.levels), default=None)):
        raise BedsideError(
            f"The score {stray} lies far outside the scale. If it is a code for no score, drop it under the dataset: "
            f"`labels: {{map: {{'{stray}': null}}}}`. If it is a score, map it to itself."
        )
    for typo, meant in likely_typos(Counter(written)).items():
        if typo in unconfirmed and not labels.ordered:
            raise BedsideError(
                f"The label '{typo}' looks like a mistyped '{meant}'. Correct it in the source, or merge the two under "
                f"the dataset: `labels: {{map: {{{typo}: {meant}}}}}`. If it is a class of its own, map it to itself."
            )


def refuse_lists(written: pd.Series, labels: Labels) -> None:
    for label, problem in sorted(several_in_one(set(written)).items()):
        if not labels.confirms(label):
            raise BedsideError(f"{problem} If it is one class, map it to itself under the dataset's `labels.map`.")


def _on_scale(manifest: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Each label becomes a `score`, and the name of the nearest level."""
    reader = Scale(list(map(meaning, labels.levels)))
    is_a_total = manifest["reason"].notna() & manifest["content_hash"].isna() & manifest["subject"].isna()
    written = manifest["label"].mask(is_a_total | manifest["reason"].isin([LABEL_DROPPED, MODEL_LABELLED]))
    scores = written.map(lambda label: reader.score_of(meaning(label)), na_action="ignore").astype(float)
    if others := set(written[scores.isna() & manifest["reason"].isna()]):
        # Any other label may be a folder named after a patient.
        example = "".join(f", such as '{label}'," for label in sorted(filter(is_known_class, others))[:1])
        raise BedsideError(
            f"{len(others)} label(s){example} are not on the scale. `bedside inspect PATH` lists all. Under the "
            "dataset's `labels`, give words their order, as in `ordered: [none, mild, severe]`, or give a label its "
            "score or drop it, as in `map: {none: 0, asleep: null}`."
        )
    if scores.isna().all():
        return manifest.assign(label=manifest["label"].where(scores.notna()))
    scale = Scale.of(labels.ordered, scores)
    levels = pd.Series(scale.nearest(scores), manifest.index).map(dict(enumerate(scale.levels))).astype("str")
    return manifest.assign(label=levels, score=scores, votes=manifest["votes"].mask(scores.notna()))


def _by_class(votes: str, classes: Mapping[str, str | None]) -> str:
    """Votes for labels that share a class add up, and those for a dropped label go. `classes` is by meaning."""
    counts: Counter[str] = Counter()
    for label, count in json.loads(votes).items():
        if name := classes.get(meaning(label), label):
            counts[name] += count
    return json.dumps(counts, sort_keys=True, ensure_ascii=False)


def _may_be_a_name(label: str, rows: pd.DataFrame, files: Mapping[str, str]) -> bool:
    people = rows["subject"].nunique()
    if people > 1 or is_known_class(label):
        return False
    if not people and (rows["public"].fillna(False).all() or re.fullmatch(r"\d|10", label)):
        return False
    # A label that someone typed into a table was meant as one.
    return any(sample not in files or label in map(tidy, files[sample].split("/")[:-1]) for sample in rows["sample"])


def _classes(present: set[str], asked: dict[str, str | None]) -> dict[str, str | None]:
    """A label keeps its spelling unless the map names it or a synonym is present too."""
    spellings = defaultdict(list)
    for label in present:
        spellings[meaning(label)].append(label)
    for label in asked:
        if meaning(label) not in spellings and meaning(label) not in SEVEN_TO_THREE and present:
            # Any other label may be a folder named after a patient.
            known = list(filter(is_known_class, present))
            hint = f"{suggest(label, known)} " if known else ""
            raise BedsideError(f"labels.map: no sample is labelled '{label}'. {hint}`bedside inspect PATH` lists all.")
    mapped = {meaning(label): tidy(name) for label, name in asked.items()}
    return {
        label: mapped.get(shared, label if len(group) == 1 else shared)
        for shared, group in spellings.items()
        for label in group
    }

"""Registering new models, and deciding on validation data whether one replaces the champion.

A model is judged only on people whom it was not fitted on. For a refit on everyone, its folds answer in its place.
Only routine retraining may win without proof: that of the champion's own experiment, on data that it has not had.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.files import digest
from bedside.core.intervals import Estimate, Resampling
from bedside.core.numerals import number_in
from bedside.core.parallel import progress
from bedside.core.scale import Scale
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.metrics import METRICS, PLENTY_OF_PEOPLE
from bedside.evaluation.ordinal import kappa
from bedside.evaluation.results import VALIDATION_FILE, EvaluatedExperiment
from bedside.export.model import UNKNOWN, Prediction
from bedside.export.predictor import Predictor
from bedside.faces.locator import decode_side
from bedside.readers.settings import FACE_KINDS
from bedside.sources.originals import Original, in_reading_order, originals_of
from bedside.tracking import registry
from bedside.tracking.runs import EXPERIMENT_TAG, FINGERPRINT_TAG, FORGOTTEN_TAG
from bedside.tracking.trainees import Note, note_answers, read_note
from bedside.training.stored import StoredExperiment

DECISION_TAG, GIST_TAG = "bedside.decision", "bedside.decision_gist"
OUTCOME_TAG, DATA_TAG = "bedside.decision_outcome", "bedside.data"
MAX_VALIDATION_SAMPLES = 3000
# With fewer people, even winning on every one of them could be chance (a sign test at 5%).
MIN_VALIDATION_GROUPS = 5
_TIE = 1e-9
_FOREIGN = "the champion was trained elsewhere, and may have learned from these people"
_BY_HAND = "To decide yourself, move the alias in `bedside ui`"
_VARIANT = "it is part of an ablation. To deploy it, give its settings to an ordinary experiment"


class Outcome(StrEnum):
    PROMOTED = "promoted"
    REFUSED = "refused"
    UNFIT = "unfit"
    """It could not be champion even if there were none."""
    OUTRANKED = "outranked"
    """Another newcomer challenged in its place."""
    VARIANT = "variant"


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    gist: str
    """Why, in plain words and without figures. "It" is the model that was judged."""
    reason: str

    @property
    def wins(self) -> bool:
        return self.outcome is Outcome.PROMOTED

    def __str__(self) -> str:
        return f"{'promoted' if self.wins else 'not promoted'}: {self.reason}"


Entrant = tuple[EvaluatedExperiment, ModelVersion]


class _Accuracy:
    """How `right` what a model `said` of validation rows is."""

    metric, usual = "accuracy", "commonest class"

    def right(self, rows: pd.DataFrame, said: pd.Series) -> np.ndarray:
        return said.to_numpy(object) == rows["label"].to_numpy(object)

    def constant(self, rows: pd.DataFrame) -> float:
        return float(rows["label"].value_counts().max() / len(rows))

    def kappa(self, rows: pd.DataFrame, said: pd.Series) -> float:
        return np.nan  # It decides nothing.

    def text(self, right: Estimate, sign: str = "") -> str:
        return right.text(sign)


@dataclass(frozen=True)
class _Closeness(_Accuracy):
    """On a scale, it is minus the error, and `kappa` has a veto."""

    scale: Scale
    metric, usual = "mae", "median score"

    def right(self, rows: pd.DataFrame, said: pd.Series) -> np.ndarray:
        return -self.scale.errors(rows["score"].to_numpy(), self._scores(said))

    def constant(self, rows: pd.DataFrame) -> float:
        return -float((rows["score"] - rows["score"].median()).abs().mean())

    def kappa(self, rows: pd.DataFrame, said: pd.Series) -> float:
        rows = rows.loc[said.index]
        return float(kappa(self.scale, Resampling(rows["group"]), rows["score"].to_numpy(), self._scores(said))[0])

    def text(self, right: Estimate, sign: str = "") -> str:
        return Estimate(-right.value, right.high and -right.high, right.low and -right.low).text(sign)

    def _scores(self, said: pd.Series) -> np.ndarray:
        """A champion from before the labels were a scale says a level's name."""
        words = said.fillna("")
        return np.array([self.scale.score_of(one) if number_in(one) is None else number_in(one) for one in words])


def _yardstick(rows: pd.DataFrame) -> _Accuracy:
    return _Closeness(Scale(list(rows["label"].cat.categories))) if "expected" in rows else _Accuracy()


def model_name(experiment: StoredExperiment) -> str:
    """A dataset's experiments compete. An open-set model knows other classes, so it competes only with its own past."""
    dataset = experiment.dataset.name
    return f"{dataset}.{experiment.name}" if experiment.settings.open_set else dataset


def decision_on(version: ModelVersion) -> Decision | None:
    """The one that its tags hold. Earlier releases stored only `VERDICT: REASON`."""
    if DECISION_TAG not in version.tags:
        return None
    verdict, _, reason = version.tags[DECISION_TAG].partition(": ")
    outcome = version.tags.get(OUTCOME_TAG) or (verdict if verdict == Outcome.PROMOTED else Outcome.REFUSED)
    return Decision(Outcome(outcome), version.tags.get(GIST_TAG, reason), reason)


def last_promoted(versions: Iterable[ModelVersion]) -> ModelVersion | None:
    """Of one model's versions."""
    promoted = [version for version in versions if (decision := decision_on(version)) and decision.wins]
    return max(promoted, key=lambda version: int(version.version), default=None)


def why_barred(experiment: StoredExperiment) -> str | None:
    """What keeps a finished experiment out of the contest."""
    if experiment.dataset.settings.split.protocol == "leaky":
        return "never promoted, since its protocol is leaky"
    if not (experiment.folder("evaluate") / VALIDATION_FILE).is_file():
        return "evaluated by an earlier release, so not judged. Run `dvc repro`"
    return None


def promote(
    client: MlflowClient, runs: Iterable[tuple[EvaluatedExperiment, Run]], declared: Collection[StoredExperiment]
) -> None:
    """Register the runs that are new, and tag each version with the decision on it.

    `declared` are all the experiments in params.yaml, finished or not.
    """
    versions = {version.run_id: version for version in registry.all_versions(client)}
    rivals = defaultdict(list)
    for experiment, run in runs:
        if why_barred(experiment):
            continue
        note_answers(experiment, run.data.tags[FINGERPRINT_TAG], _validation(experiment))
        if run.info.run_id not in versions:
            versions[run.info.run_id] = _register(client, experiment, run)
        rivals[model_name(experiment)].append((experiment, versions[run.info.run_id]))

    for model, entries in rivals.items():
        _hold_contest(client, model, entries, {one.name for one in declared if model_name(one) == model})


def _hold_contest(client: MlflowClient, model: str, entries: list[Entrant], declared: set[str]) -> None:
    """The champion's own experiment goes first. Of the others only the best challenges, or one would win by luck."""
    holder, last = registry.champion(client, model), registry.last_crowned(client, model)
    retired = last if last and FORGOTTEN_TAG in last.tags else None
    titled = declared.intersection(version.tags.get(EXPERIMENT_TAG) for version in (holder, retired) if version)
    known_data, is_reopened = _judged_data(client, model, titled), bool(retired and not holder)
    waiting = [(one, v) for one, v in entries if not (holder and holder.run_id == v.run_id)]
    waiting = [(one, v) for one, v in waiting if _may_challenge(v, is_reopened=is_reopened)]
    waiting.sort(key=lambda entry: (entry[0].name not in titled, -_validation(entry[0])["right"].mean()))
    challenger = None
    for experiment, version in waiting:
        is_titled = experiment.name in titled
        if experiment.settings.ablation and not is_titled:
            decision = Decision(Outcome.VARIANT, _VARIANT, _VARIANT)
        elif challenger:
            reason = f"{challenger} is at least as good on validation"
            decision = Decision(Outcome.OUTRANKED, reason, reason)
        else:
            # Once the champion's experiment has left params.yaml, any other carries on its work.
            is_routine = (is_titled or not titled) and _data_of(experiment) not in known_data
            decision = _challenge(client, experiment, registry.champion(client, model), is_routine=is_routine)
            challenger = None if is_titled or decision.outcome is Outcome.UNFIT else experiment.name
        if decision.wins:
            registry.crown(client, model, version.version)
        tags = {OUTCOME_TAG: decision.outcome.value, GIST_TAG: decision.gist, DECISION_TAG: str(decision)}
        for key, value in tags.items():
            client.set_model_version_tag(model, version.version, key, value)


def _judged_data(client: MlflowClient, model: str, experiments: set[str]) -> set[str | None]:
    """The data on which these experiments, or else any, have already had their turn."""
    own = (version.tags for version in registry.all_versions(client) if version.name == model)
    judged = (tags for tags in own if DECISION_TAG in tags and FORGOTTEN_TAG not in tags)
    return {tags.get(DATA_TAG) for tags in judged if not experiments or tags.get(EXPERIMENT_TAG) in experiments}


def _may_challenge(version: ModelVersion, *, is_reopened: bool) -> bool:
    """A version is judged once, unless the champion that it lost to has been retired."""
    decision = decision_on(version)
    return FORGOTTEN_TAG not in version.tags and (decision is None or (is_reopened and not decision.wins))


def _register(client: MlflowClient, experiment: StoredExperiment, run: Run) -> ModelVersion:
    if not client.search_registered_models(f"name = '{(model := model_name(experiment))}'"):
        client.create_registered_model(model)
    tags = {key: run.data.tags[key] for key in (FINGERPRINT_TAG, FORGOTTEN_TAG) if key in run.data.tags}
    tags |= {EXPERIMENT_TAG: experiment.name, DATA_TAG: _data_of(experiment)}
    return client.create_model_version(model, f"{run.info.artifact_uri}/{registry.MODEL_PATH}", run.info.run_id, tags)


def _data_of(experiment: StoredExperiment) -> str:
    """A digest of its labelled originals, which no setting of the split, blur, augmentation or filter changes."""
    rows = experiment.dataset.manifest("filter", ["content_hash", "label", "parent"])
    originals = rows[rows["parent"].isna()].dropna(subset=["content_hash", "label"])
    return digest(sorted(zip(originals["content_hash"], originals["label"], strict=True)))[:32]


def _validation(experiment: StoredExperiment) -> pd.DataFrame:
    """What each fit `said` of its validation samples, and whether that was `right`. On a scale it says a number."""
    rows, classes = pd.read_parquet(experiment.folder("evaluate") / VALIDATION_FILE), experiment.record().classes
    if "expected" in rows:
        rows["label"] = pd.Categorical(rows["label"], classes, ordered=True)
        rows["said"] = rows["expected"].map(str, na_action="ignore")
    else:
        rows["label"] = rows["label"].mask(rows["truth"] < 0, UNKNOWN)
        rows["said"] = rows["predicted"].map(dict(enumerate(classes)))
    return rows.assign(right=_right(rows, _said_of(rows, rows, "sample", "fit")))


def _challenge(
    client: MlflowClient, experiment: StoredExperiment, holder: ModelVersion | None, *, is_routine: bool
) -> Decision:
    rows = _validation(experiment)
    if rows["label"].nunique() < 2:
        gist = "validation has under two classes, so no model can beat a constant answer. Add people"
        return Decision(Outcome.UNFIT, gist, f"{gist}. {_BY_HAND}")
    judge = _yardstick(rows)
    ours, constant, agreement = rows["right"].mean(), judge.constant(rows), judge.kappa(rows, rows["said"])
    found = f"{_measure(rows)} {abs(ours):.3f} against {abs(constant):.3f} for always the {judge.usual}"
    found += "" if np.isnan(agreement) else f", and kappa {agreement:.3f} against 0"
    no_better = f"no better than always answering validation's {judge.usual}"
    if ours <= constant + _TIE or agreement <= _TIE:
        advice = "Train longer, or add data"
        gist, reason = f"it is {no_better}. {advice}", f"{found}; a champion must beat that. {advice}"
        return Decision(Outcome.UNFIT, gist, reason)
    if holder is None:
        gist = "no newcomer did better on validation, and there was no champion"
        return Decision(Outcome.PROMOTED, gist, f"{found}; there was no champion")
    note = read_note(experiment.workspace, holder.tags.get(FINGERPRINT_TAG, ""))
    try:
        said = _champion_said(experiment.dataset, rows, holder, note)
    except BedsideError as error:
        gist = "the champion cannot be run here"
        return Decision(Outcome.REFUSED, f"{gist}. {_BY_HAND}", f"{gist} ({error}) {_BY_HAND}")
    shared = rows.assign(theirs=_right(rows, said)).dropna(subset="theirs")
    if shared["group"].nunique() < (1 if _is_small(rows) else MIN_VALIDATION_GROUPS):
        return _unpaired(rows, _own_accuracy(client, holder, rows), is_routine=is_routine)
    if (theirs := shared["theirs"].mean()) <= judge.constant(shared) + _TIE < shared["right"].mean():
        gist = f"the champion before it was {no_better}"
        return Decision(Outcome.PROMOTED, gist, f"{found}; the champion, at {abs(theirs):.3f}, does not beat that")
    decision = _paired(rows, shared, is_routine=is_routine)
    if decision.wins and (loss := judge.kappa(rows, said) - judge.kappa(rows, shared["said"])) > _TIE:
        gist = "its mean error on validation is lower than the champion's, but so is its kappa"
        decision = Decision(Outcome.REFUSED, gist, f"{gist}, by {loss:.3f}. {_BY_HAND}")
    return decision if note else replace(decision, reason=f"{decision.reason}; {_FOREIGN}")


def _refusals_count(rows: pd.DataFrame) -> bool:
    """With no unknown sample to refuse, counting refusals would crown the model that refuses least."""
    return bool(rows["label"].eq(UNKNOWN).any())


def _measure(rows: pd.DataFrame) -> str:
    """The tables beside a decision count refusals as mistakes, so it says when it does not."""
    is_lenient = bool(rows["refused"].any() and not _refusals_count(rows))
    return f"validation {_yardstick(rows).metric}" + " before refusals" * is_lenient


def _is_small(rows: pd.DataFrame) -> bool:
    """Asking for proof would then keep any first model. It goes by one fit, so folds make a ward no larger."""
    return bool(rows.groupby("fit")["group"].nunique().mean() < PLENTY_OF_PEOPLE)


def _rule(rows: pd.DataFrame, *, is_routine: bool) -> str:
    if not is_routine:
        return f"a gain must be proved, as this is not the champion's experiment on new data. {_BY_HAND}"
    if not _is_small(rows):
        return f"with {rows['group'].nunique()} validation people a gain must be proved"
    each = " a fold" * (rows["fit"].nunique() > 1)
    return f"with under {PLENTY_OF_PEOPLE} validation people{each} and new data the higher score wins, proved or not"


def _paired(rows: pd.DataFrame, shared: pd.DataFrame, *, is_routine: bool) -> Decision:
    """`shared` are those of the validation `rows` on which the champion can be judged too."""
    resampling, gains = Resampling(shared["group"]), (shared["right"] - shared["theirs"]).to_numpy(float)
    gain = METRICS[_yardstick(rows).metric].difference(resampling.mean(gains), resampling.groups)
    compared = "1 person" if resampling.groups == 1 else f"{resampling.groups} people"
    found = f"{_measure(rows)} {_yardstick(rows).text(gain, '+')} against the champion on {compared}"
    if resampling.groups >= MIN_VALIDATION_GROUPS and gain.low is not None and gain.low > 0:
        return Decision(
            Outcome.PROMOTED, "it clearly beat the champion before it on validation", f"{found}; the gain is proved"
        )
    wins = is_routine and _is_small(rows) and gain.value > _TIE
    gist = _gist(gain.value, wins=wins, is_small=_is_small(rows))
    return Decision(
        Outcome.PROMOTED if wins else Outcome.REFUSED, gist, f"{found}; {_rule(rows, is_routine=is_routine)}"
    )


def _unpaired(rows: pd.DataFrame, theirs: float | None, *, is_routine: bool) -> Decision:
    why = "too few people were held out from both"
    if theirs is None:
        reason = f"{why} it and the champion, whose own validation figure is lost. {_BY_HAND}"
        return Decision(Outcome.REFUSED, f"it cannot be compared fairly with the champion. {_BY_HAND}", reason)
    resampling = Resampling(rows["group"])
    ours = METRICS[_yardstick(rows).metric].estimate(resampling.mean(rows["right"].to_numpy(float)), resampling.groups)
    found = f"{_measure(rows)} {_yardstick(rows).text(ours)} against the champion's {abs(theirs):.3f}"
    found += f", each on its own people, as {why}"
    counted = ours.value if is_routine and _is_small(rows) else -np.inf if ours.low is None else ours.low
    wins, gain = round(counted, 4) > round(theirs, 4), round(ours.value, 4) - round(theirs, 4)
    gist = f"{_gist(gain, wins=wins, is_small=_is_small(rows))} (each was judged on its own people)"
    return Decision(
        Outcome.PROMOTED if wins else Outcome.REFUSED, gist, f"{found}; {_rule(rows, is_routine=is_routine)}"
    )


def _gist(gain: float, *, wins: bool, is_small: bool) -> str:
    if wins:
        return "it outscored the champion before it on validation" + ", on too few people to be sure" * is_small
    if abs(gain) <= _TIE:
        return "it tied with the champion on validation, and a tie keeps the champion"
    if gain < 0:
        return "it scored lower than the champion on validation"
    return "it scored higher than the champion on validation, but the gain could be chance"


def _own_accuracy(client: MlflowClient, holder: ModelVersion, rows: pd.DataFrame) -> float | None:
    """Counted as the newcomer's `rows` are. The first release logged only epochs, and exported the first fold."""
    logged = client.get_run(holder.run_id).data
    if _yardstick(rows).metric == "mae":
        return (error := logged.metrics.get("validation/mae_when_answered")) and -error
    unrefused = [] if _refusals_count(rows) else ["validation/known_accuracy"]
    names = (
        *unrefused,
        "validation/accuracy_when_answered",
        "validation/accuracy",
        "val_accuracy",
        "fold-0/val_accuracy",
    )
    keys = [key for key in names if key in logged.metrics]
    if not keys:
        return None
    if logged.params.get("train.keep") == "last":
        return float(logged.metrics[keys[0]])
    return float(max(metric.value for metric in client.get_metric_history(holder.run_id, keys[0])))


def _champion_said(dataset: StoredDataset, rows: pd.DataFrame, holder: ModelVersion, note: Note | None) -> pd.Series:
    """By its noted answers, or else by its export on people whom it never saw. Rows with neither are left out."""
    said, fitted = pd.Series([], rows.index[:0], object), note.fitted if note else []
    if note and note.answers:
        said = _said_of(rows, pd.DataFrame([answer.model_dump() for answer in note.answers]), "content_hash")
    seen = rows["group"][rows["subject"].isin(fitted) | rows["content_hash"].isin(fitted)]
    # Ids are hashes, so the first are a random sample.
    asked = sorted(set(rows["sample"][~rows.index.isin(said.index) & ~rows["group"].isin(seen)]))[
        :MAX_VALIDATION_SAMPLES
    ]
    if not asked:
        return said
    with registry.fetched(holder) as export:
        return pd.concat([said, _said_of(rows, _answers(dataset, asked, export), "sample")])


def _said_of(rows: pd.DataFrame, answers: pd.DataFrame, *keys: str) -> pd.Series:
    """The answers that have a row's `keys`, under that row's index. A row may get several."""
    refused = answers["refused"] & _refusals_count(rows)
    given = answers[list(keys)].assign(said=answers["said"].astype(object).mask(refused, UNKNOWN))
    return rows[list(keys)].reset_index(names="row").merge(given, on=list(keys)).set_index("row")["said"]


def _right(rows: pd.DataFrame, said: pd.Series) -> pd.Series:
    """For each row, the mean over what was `said` of it. NaN where nothing was."""
    right = _yardstick(rows).right(rows.loc[said.index], said)
    return pd.Series(right, said.index, float).groupby(level=0).mean().reindex(rows.index)


def _answers(dataset: StoredDataset, samples: list[str], export: Path) -> pd.DataFrame:
    """From the originals: two models may have been trained on different anonymizations."""
    table = dataset.manifest("split")
    rows = manifest.to_rows(table[table["sample"].isin(samples)])
    originals, predictor = in_reading_order(originals_of(dataset.workspace, dataset.sources, rows)), Predictor(export)
    found = {one.row["sample"]: _prediction(predictor, one) for one in progress(originals, "validating")}
    scale, given = predictor.scale, [each.scores for each in found.values()]
    said = [max(scores, key=scores.__getitem__, default=None) for scores in given]
    if scale:
        said = [str(scale.expected(np.array([*scores.values()]))) if scores else None for scores in given]
    refused = [each.label == UNKNOWN for each in found.values()]
    return pd.DataFrame({"sample": list(found), "said": said, "refused": refused})


def _prediction(predictor: Predictor, original: Original) -> Prediction:
    """It is told what the newcomer was told: whose face counts, and how the mat lies.

    A mat model of the first release learned from frames as they were recorded, and gets them so.
    """
    bundle, kind = predictor.bundle, original.row["kind"]
    if kind == "frames" and bundle.mat:
        return predictor.predict_picture(original.untouched(bundle.anonymize.size))
    if kind not in FACE_KINDS or bundle.kind not in FACE_KINDS:
        return predictor.predict_pixels(original.load())
    photo = original.located(decode_side(bundle.anonymize.size))
    return (
        predictor.predict_face(photo.pixels, photo.scene) if kind == "photos" else predictor.predict_crop(photo.pixels)
    )

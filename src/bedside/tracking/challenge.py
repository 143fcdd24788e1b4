"""Whether a new model beats the champion on validation data.

A model is judged only on people whom it was not fitted on. For a refit on everyone, its folds answer in its place.
Only routine retraining may win without proof: that of the champion's own experiment, on data that it has not had.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.core.intervals import Estimate, Resampling
from bedside.core.numerals import number_in
from bedside.core.parallel import progress
from bedside.core.scale import Scale
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.metrics import METRICS, PLENTY_OF_PEOPLE, kappa
from bedside.evaluation.outcomes import constant_answer
from bedside.evaluation.results import VALIDATION_FILE
from bedside.export.model import UNKNOWN, Prediction
from bedside.export.predictor import Predictor
from bedside.faces.locator import decode_side
from bedside.readers.settings import FACE_KINDS
from bedside.sources.originals import Original, in_reading_order, originals_of
from bedside.tracking.registry import fetched
from bedside.tracking.runs import FINGERPRINT_TAG
from bedside.training.lineage import Note, read_note
from bedside.training.stored import StoredExperiment

MAX_VALIDATION_SAMPLES = 3000
# With fewer people, even winning on every one of them could be chance (a sign test at 5%).
MIN_VALIDATION_GROUPS = 5
_TIE = 1e-9
_FOREIGN = "the champion was trained elsewhere, and may have learned from these people"
_BY_HAND = "To decide yourself, move the alias in `bedside ui`"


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


class Validation:
    """A model's validation `rows`, with what its fits `said` of each and how `right` that was.

    On a scale a model says a number, and `right` is minus its error, so that higher is always better.
    """

    def __init__(self, experiment: StoredExperiment) -> None:
        self.rows = rows = pd.read_parquet(experiment.folder("evaluate") / VALIDATION_FILE)
        classes = experiment.record().classes
        self.dataset, self.scale = experiment.dataset, experiment.settings.scale(classes)
        if self.scale:
            self.metric, self.usual = "mae", "median score"
            rows["said"] = rows["expected"].map(str, na_action="ignore")
        else:
            self.metric, self.usual = "accuracy", "commonest class"
            rows["label"] = rows["label"].mask(rows["truth"] < 0, UNKNOWN)
            rows["said"] = rows["predicted"].map(dict(enumerate(classes)))
        # With no unknown sample to refuse, counting refusals would crown the model that refuses least.
        self.refusals_count = bool(rows["label"].eq(UNKNOWN).any())
        # The tables beside a decision count refusals as mistakes, so it says when it does not.
        is_lenient = bool(rows["refused"].any() and not self.refusals_count)
        self.measure = f"validation {self.metric}" + " before refusals" * is_lenient
        # Asking for proof would then keep any first model. It goes by one fit, so folds make a ward no larger.
        self.is_small = bool(rows.groupby("fit")["group"].nunique().mean() < PLENTY_OF_PEOPLE)
        rows["right"] = self.right(self.said(rows, "sample", "fit"))

    def said(self, answers: pd.DataFrame, *keys: str) -> pd.Series:
        """The answers that have a row's `keys`, under that row's index. A row may get several."""
        refused = answers["refused"] & self.refusals_count
        given = answers[list(keys)].assign(said=answers["said"].astype(object).mask(refused, UNKNOWN))
        return self.rows[list(keys)].reset_index(names="row").merge(given, on=list(keys)).set_index("row")["said"]

    def right(self, said: pd.Series) -> pd.Series:
        """For each row of which something was `said`, the mean over that."""
        rows = self.rows.loc[said.index]
        if self.scale:
            right = -self.scale.errors(rows["score"].to_numpy(), _scores(self.scale, said))
        else:
            right = said.to_numpy(object) == rows["label"].to_numpy(object)
        return pd.Series(right, said.index, float).groupby(level=0).mean()

    def constant(self, rows: pd.DataFrame) -> float:
        """How right the best single answer is on these rows."""
        return self.right(pd.Series(constant_answer(rows["label"].value_counts(), self.scale), rows.index)).mean()

    def kappa(self, said: pd.Series) -> float:
        """On a scale it has a veto. Otherwise it is NaN, which decides nothing."""
        if not (scale := self.scale):
            return np.nan
        rows = self.rows.loc[said.index]
        return float(kappa(scale, Resampling(rows["group"]), rows["score"].to_numpy(), _scores(scale, said))[0])

    def text(self, right: Estimate, sign: str = "") -> str:
        if self.scale:
            right = Estimate(-right.value, right.high and -right.high, right.low and -right.low)
        return f"{self.measure} {right.text(sign)}"


def _scores(scale: Scale, said: pd.Series) -> np.ndarray:
    """A champion from before the labels were a scale says a level's name."""
    return np.array([scale.score_of(one) if one in scale.levels else number_in(one) for one in said.fillna("")], float)


def challenge(client: MlflowClient, ours: Validation, holder: ModelVersion | None, *, is_routine: bool) -> Decision:
    """`holder` is the champion, if there is one."""
    rows = ours.rows
    if rows["label"].nunique() < 2:
        gist = "validation has under two classes, so no model can beat a constant answer. Add people"
        return Decision(Outcome.UNFIT, gist, f"{gist}. {_BY_HAND}")
    right, constant, agreement = rows["right"].mean(), ours.constant(rows), ours.kappa(rows["said"])
    found = f"{ours.measure} {abs(right):.3f} against {abs(constant):.3f} for always the {ours.usual}"
    found += "" if np.isnan(agreement) else f", and kappa {agreement:.3f} against 0"
    no_better = f"no better than always answering validation's {ours.usual}"
    if right <= constant + _TIE or agreement <= _TIE:
        advice = "Train longer, or add data"
        gist, reason = f"it is {no_better}. {advice}", f"{found}; a champion must beat that. {advice}"
        return Decision(Outcome.UNFIT, gist, reason)
    if holder is None:
        gist = "no newcomer did better on validation, and there was no champion"
        return Decision(Outcome.PROMOTED, gist, f"{found}; there was no champion")
    note = read_note(ours.dataset.workspace, holder.tags.get(FINGERPRINT_TAG, ""))
    try:
        said = _champion_said(ours, holder, note)
    except BedsideError as error:
        gist = "the champion cannot be run here"
        return Decision(Outcome.REFUSED, f"{gist}. {_BY_HAND}", f"{gist} ({error}) {_BY_HAND}")
    shared = rows.assign(theirs=ours.right(said)).dropna(subset="theirs")
    if shared["group"].nunique() < (1 if ours.is_small else MIN_VALIDATION_GROUPS):
        return _unpaired(ours, _own_figure(client, holder, ours), is_routine=is_routine)
    if (theirs := shared["theirs"].mean()) <= ours.constant(shared) + _TIE < shared["right"].mean():
        gist = f"the champion before it was {no_better}"
        return Decision(Outcome.PROMOTED, gist, f"{found}; the champion, at {abs(theirs):.3f}, does not beat that")
    decision = _paired(ours, shared, is_routine=is_routine)
    if decision.wins and (loss := ours.kappa(said) - ours.kappa(shared["said"])) > _TIE:
        gist = "its mean error on validation is lower than the champion's, but so is its kappa"
        decision = Decision(Outcome.REFUSED, gist, f"{gist}, by {loss:.3f}. {_BY_HAND}")
    return decision if note else replace(decision, reason=f"{decision.reason}; {_FOREIGN}")


def _paired(ours: Validation, shared: pd.DataFrame, *, is_routine: bool) -> Decision:
    """`shared` are the validation rows on which the champion can be judged too."""
    resampling, gains = Resampling(shared["group"]), (shared["right"] - shared["theirs"]).to_numpy(float)
    gain = METRICS[ours.metric].difference(resampling.mean(gains), resampling.groups)
    compared = "1 person" if resampling.groups == 1 else f"{resampling.groups} people"
    found = f"{ours.text(gain, '+')} against the champion on {compared}"
    if resampling.groups >= MIN_VALIDATION_GROUPS and gain.low is not None and gain.low > 0:
        gist = "it clearly beat the champion before it on validation"
        return Decision(Outcome.PROMOTED, gist, f"{found}; the gain is proved")
    wins = is_routine and ours.is_small and gain.value > _TIE
    return _explained(ours, found, gain.value, wins=wins, is_routine=is_routine)


def _unpaired(ours: Validation, theirs: float | None, *, is_routine: bool) -> Decision:
    why = "too few people were held out from both"
    if theirs is None:
        reason = f"{why} it and the champion, whose own validation figure is lost. {_BY_HAND}"
        return Decision(Outcome.REFUSED, f"it cannot be compared fairly with the champion. {_BY_HAND}", reason)
    resampling = Resampling(ours.rows["group"])
    right = METRICS[ours.metric].estimate(resampling.mean(ours.rows["right"].to_numpy(float)), resampling.groups)
    found = f"{ours.text(right)} against the champion's {abs(theirs):.3f}, each on its own people, as {why}"
    counted = right.value if is_routine and ours.is_small else right.low
    wins = counted is not None and round(counted, 4) > round(theirs, 4)
    decision = _explained(ours, found, round(right.value, 4) - round(theirs, 4), wins=wins, is_routine=is_routine)
    return replace(decision, gist=f"{decision.gist} (each was judged on its own people)")


def _explained(ours: Validation, found: str, gain: float, *, wins: bool, is_routine: bool) -> Decision:
    """With the rule that applied."""
    if not is_routine:
        rule = f"a gain must be proved, as this is not the champion's experiment on new data. {_BY_HAND}"
    elif ours.is_small:
        each = " a fold" * (ours.rows["fit"].nunique() > 1)
        rule = (
            f"with under {PLENTY_OF_PEOPLE} validation people{each} and new data the higher score wins, proved or not"
        )
    else:
        rule = f"with {ours.rows['group'].nunique()} validation people a gain must be proved"
    if wins:
        gist = "it outscored the champion before it on validation" + ", on too few people to be sure" * ours.is_small
    elif abs(gain) <= _TIE:
        gist = "it tied with the champion on validation, and a tie keeps the champion"
    elif gain < 0:
        gist = "it scored lower than the champion on validation"
    else:
        gist = "it scored higher than the champion on validation, but the gain could be chance"
    return Decision(Outcome.PROMOTED if wins else Outcome.REFUSED, gist, f"{found}; {rule}")


def _own_figure(client: MlflowClient, holder: ModelVersion, ours: Validation) -> float | None:
    """Counted as the newcomer's is. The first release logged only epochs, and exported the first fold."""
    logged = client.get_run(holder.run_id).data
    if ours.scale:
        return (error := logged.metrics.get("validation/mae_when_answered")) and -error
    names = [] if ours.refusals_count else ["validation/known_accuracy"]
    names += ["validation/accuracy_when_answered", "validation/accuracy", "val_accuracy", "fold-0/val_accuracy"]
    if not (name := next((name for name in names if name in logged.metrics), None)):
        return None
    if logged.params.get("train.keep") == "last":
        return float(logged.metrics[name])
    return float(max(metric.value for metric in client.get_metric_history(holder.run_id, name)))


def _champion_said(ours: Validation, holder: ModelVersion, note: Note | None) -> pd.Series:
    """By its noted answers, or else by its export on people whom it never saw. Rows with neither are left out."""
    rows, fitted = ours.rows, note.fitted if note else []
    said = pd.Series([], rows.index[:0], object)
    if note and note.answers:
        said = ours.said(pd.DataFrame([answer.model_dump() for answer in note.answers]), "content_hash")
    seen = rows["group"][rows["subject"].isin(fitted) | rows["content_hash"].isin(fitted)]
    unasked = set(rows["sample"][~rows.index.isin(said.index) & ~rows["group"].isin(seen)])
    if not unasked:
        return said
    with fetched(holder.source) as export:  # Ids are hashes, so the first are a random sample.
        answers = _answers(ours.dataset, sorted(unasked)[:MAX_VALIDATION_SAMPLES], export)
    return pd.concat([said, ours.said(answers, "sample")])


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
    if kind == "photos":
        return predictor.predict_face(photo.pixels, photo.scene)
    return predictor.predict_crop(photo.pixels)

"""How often fresh samples of people whom a model has not seen are called drifted, as they are and under a condition.

python benchmarks/drift.py MODEL PATH [SUBJECT_PATTERN]

Each draw is compared with the export's home, and with five other people of PATH.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from bedside.evaluation.drift import Profile, Verdict, judge, profile_of
from bedside.evaluation.home import Home
from bedside.evaluation.measures import MeasuringModel, measured, of_pixels
from bedside.evaluation.outcomes import outcomes_of_predict
from bedside.export.model import Prediction
from bedside.media.mats.quality import frame_reason
from bedside.media.mats.standard import levelled
from bedside.new_data.samples import NewSamples
from bedside.readers.containers import open_parts
from bedside.readers.settings import Source
from bedside.sources.originals import how_it_lies
from measuring import print_table

DRAWS, PEOPLE, OTHERS, FRAME_STEP = 200, (1, 3, 5, 30), 5, 40


def on_mats(model: MeasuringModel, samples: NewSamples) -> dict[str, list[Prediction]]:
    said: dict[str, list[Prediction]] = {"as it was": [], "left half dead": []}
    for entry in samples.entries:
        recording = open_parts(samples.admitted.tree, entry.file, entry.container, samples.admitted.source)
        whole = recording[entry.part]
        half = whole * (np.arange(whole.shape[1]) >= whole.shape[1] / 2)
        for answers, frame in zip(said.values(), (whole, half), strict=True):
            reason, lies = frame_reason(levelled(frame)), how_it_lies(samples.admitted.source, recording)
            answers.append(Prediction(reason=reason) if reason else model.predict_frame(frame, *lies))
    return said


def on_faces(model: MeasuringModel, samples: NewSamples) -> dict[str, list[Prediction]]:
    said = samples.predictions(model)
    return {"as it was": said} | samples.in_ward(model, dict(enumerate(said)))


def main(name: str, path: str, pattern: str | None = None) -> None:
    model, rng = MeasuringModel(name), np.random.default_rng(0)
    classes, kind = model.bundle.classes, model.bundle.kind
    samples = NewSamples.at(Path(path), Source(kind=kind, subject_pattern=pattern, frame_step=FRAME_STEP), model)
    samples = replace(samples, entries=[entry for entry in samples.entries if not entry.reason])
    rows = samples.rows()
    tables = {
        condition: measured(outcomes_of_predict(rows, said, classes), classes, map(of_pixels, said))
        for condition, said in (on_mats if kind == "frames" else on_faces)(model, samples).items()
    }

    def profile(condition: str, people: np.ndarray) -> Profile:
        own = rows["group"].isin(people)
        return profile_of(tables[condition][own], rows["group"][own], rows["file"][own])

    home, results = Home.read(model.folder).profile, []
    for count in (count for count in PEOPLE if count + OTHERS <= rows["group"].nunique()):
        calls = np.zeros((2, len(tables)))
        for _ in range(DRAWS):
            people = rng.permutation(sorted(set(rows["group"])))
            baselines, new = (
                (home, profile("as it was", people[-OTHERS:])),
                [profile(c, people[:count]) for c in tables],
            )
            calls += [[judge(baseline, one, True).verdict == Verdict.DRIFT for one in new] for baseline in baselines]
        for title, shares in zip(("its home", "five others"), calls / DRAWS, strict=True):
            results.append([count, title, *(f"{share:.1%}" for share in shares)])
    print_table(["People", "Compared with", *tables], results)


if __name__ == "__main__":
    main(*sys.argv[1:])

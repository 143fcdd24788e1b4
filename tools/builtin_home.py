"""Write the home.json of `builtin`: its figures and aggregates on FER+'s public test faces. Run it after new weights.

BEDSIDE_DATA=DATA python tools/builtin_home.py
"""

import os
from dataclasses import replace
from pathlib import Path

from bedside.dataset.settings import Labels
from bedside.evaluation.home import FILE, Home
from bedside.evaluation.measures import REJECTED, MeasuringModel
from bedside.export.model import UNKNOWN
from bedside.models.pretrained import BUILTIN, BUILTIN_FOLDER
from bedside.new_data.evaluation import assess
from bedside.new_data.samples import NewSamples
from bedside.readers.settings import Source
from bedside.readers.vocabulary import SEVEN_TO_THREE

ABOUT = "FER+'s test faces (grey, 48 px and from the web, so unlike any ward's camera)"


def main(ferplus: Path) -> None:
    """Faces that have a copy among the training faces are left out."""
    (BUILTIN_FOLDER / FILE).unlink(missing_ok=True)
    model = MeasuringModel(BUILTIN)
    samples = NewSamples.at(ferplus, Source(kind="face-crops", split_votes=True, one_photo_per_person=True), model)
    pairs = list(zip(samples.entries, samples.rows()["group"], strict=True))
    trained = {group for entry, group in pairs if entry.official_split == "train"}
    found = assess(
        model, replace(samples, entries=[one for one, group in pairs if group not in trained]), SEVEN_TO_THREE
    )
    home = Home(
        fingerprint=model.bundle.fingerprint,
        about=ABOUT,
        labels=Labels(map=SEVEN_TO_THREE),
        figures=found.figures()["main"],
        # Faces, light and moods differ between the web and any ward, so only the refusals are worth comparing.
        profile={name: one for name, one in found.profile.items() if name.startswith((REJECTED, UNKNOWN))},
    )
    home.write(BUILTIN_FOLDER)
    print(f"{home.figures['accuracy'].text()} on {found.views['main'].samples:,} faces")


if __name__ == "__main__":
    main(Path(os.environ["BEDSIDE_DATA"], "ferplus.zip"))

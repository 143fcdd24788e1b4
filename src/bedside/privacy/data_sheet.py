"""The page that goes with a release: what it holds, on what terms, and what the attacks found."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from bedside.anonymize.settings import Anonymize
from bedside.core.intervals import Estimate
from bedside.core.tables import as_text, pipe_table
from bedside.evaluation.risk import MAX_ABOVE_CHANCE, Risk
from bedside.models.probe.settings import NO_ENCODER
from bedside.privacy.gate import LEAST_PEOPLE, LEAST_SIGNAL_KEPT
from bedside.privacy.signal import LEAST_PEOPLE_A_CLASS, Recall, Signal
from bedside.readers.catalog import CATALOG
from bedside.readers.settings import Source

_ATTACKS = {
    "plain_gallery": "dlib's face recognizer, against ordinary photos",
    "parrot": "The same recognizer, against photos treated the same way",
    "thumbnail": "Nearest 16 × 16 thumbnail among photos treated the same way",
    "adaptive": "Aligned pixels, with expression removed and faint differences magnified",
}
_LIMITS = (
    "Low rates under these attacks do not prove anonymity. A stronger attacker, or one who knows that a person is "
    "among a few candidates, can do better. A rare expression, such as a one-sided smile, can itself point to someone. "
    "Do not try to identify anyone. For research only: nothing here is fit to guide care."
)


def data_sheet(
    rows: Sequence[Mapping[str, Any]], sources: Collection[Source], settings: Anonymize, audit: Risk, signal: Signal
) -> str:
    people = len({row["subject"] for row in rows} - {None})
    sections = [
        "# Data sheet",
        f"{len(rows)} pictures, {settings.size} pixels square, of {people} known people. `labels.csv` lists them. "
        "Their names and order are random, and they carry no metadata, landmarks or subject ids.",
        *(["**The people are simulated.**"] if any(source.phantom for source in sources) else []),
        _method(settings),
        "## Contents",
        _tally(rows, "split", "label", "label_origin"),
        "Keep to these splits: without subject ids, a new one would put people on both sides.",
        "## Terms",
        _tally(rows, "licence", "consent"),
        *(f"Altered from {source.data}: {CATALOG[source.data].where}" for source in sources if source.data),
        "## Re-identification",
        f"Measured on {audit.photos} of these very files, of {audit.people} people, against other photos of "
        f"them. Chance is {audit.chance['rank1']:.1%} at rank 1 and {audit.chance['rank5']:.1%} at rank 5. "
        f"The gate asks for {LEAST_PEOPLE} people, and rank 1 at most {MAX_ABOVE_CHANCE * 100:.0f} points above "
        "chance. Brackets hold 95% intervals over people.",
        pipe_table(
            ("Attack", "Rank 1", "Rank 5"),
            [(_ATTACKS[name], _share(a["rank1"]), _share(a["rank5"])) for name, a in audit.attacks.items()],
        ),
        "## What the pictures still show",
        *_signal(signal),
        "## Limits",
        *audit.notes,
        _LIMITS,
    ]
    return "\n\n".join(sections) + "\n"


def _method(settings: Anonymize) -> str:
    if settings.method == "surrogate":
        return (
            f"Each is a surrogate: an average of other people's faces, painted from {settings.directions} numbers for "
            "each half of the face that describe its expression. No pixel of the original photo is in it."
        )
    return (
        f"Each has a graded blur of strength {settings.strength}." if settings.method == "blur" else "Not anonymized."
    )


def _signal(signal: Signal) -> list[str]:
    rare = f"Not measured, since fewer than {LEAST_PEOPLE_A_CLASS} people show them: "
    notes = [rare + ", ".join(map(as_text, signal.too_rare)) + "."] if signal.too_rare else []
    if signal.mean is None:
        return ["Nothing was measured: that takes two classes.", *notes]

    def row(name: str, recall: Recall) -> tuple[str, ...]:
        kept = signal.kept(recall)
        share = "unclear in the originals too" if kept is None else f"{kept:.0%}"
        return name, str(recall.pictures), _share(recall.original), _share(recall.released), share

    reads = "landmarks" + ("" if signal.encoder == NO_ENCODER else f" and the features of {as_text(signal.encoder)}")
    return [
        f"A linear probe on {reads} was fitted to the originals, and another to these pictures. The table gives each "
        f"one's recall on people it had not seen. Chance is {signal.chance:.1%}, and the signal kept is the share that "
        f"remains of the originals' lead over it. The gate refuses a clear fall below {LEAST_SIGNAL_KEPT:.0%}.",
        pipe_table(
            ("Class", "Pictures", "In the originals", "In these", "Signal kept"),
            [*(row(as_text(name), recall) for name, recall in signal.by_class.items()), row("**Mean**", signal.mean)],
        ),
        *notes,
    ]


def _tally(rows: Sequence[Mapping[str, Any]], *columns: str) -> str:
    counts = Counter(tuple(as_text(row[column] or "none") for column in columns) for row in rows)
    headings = (*(column.replace("_", " ").capitalize() for column in columns), "Pictures")
    return pipe_table(headings, [(*values, str(count)) for values, count in sorted(counts.items())])


def _share(figure: Estimate) -> str:
    return f"{figure.value:.1%} [{figure.low:.1%}, {figure.high:.1%}]"

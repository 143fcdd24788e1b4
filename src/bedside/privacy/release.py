"""The one way for pictures of people to leave a workspace: after an attack on the very files that would go."""

from collections import Counter
from pathlib import Path
from typing import Any

from bedside.access.identity import links
from bedside.access.paths import given_path
from bedside.anonymize.key_file import check_destinations, opaque_name, write_key
from bedside.anonymize.surrogate.anonymizer import cross_fitted
from bedside.core import manifest, shards
from bedside.core.errors import BedsideError
from bedside.core.files import whole_folder, write_text
from bedside.core.git_exclude import hide_from_git
from bedside.core.processes import end_group, start_module
from bedside.core.shards import ShardMember
from bedside.core.tables import write_csv
from bedside.core.workspace import IN_RUN_VARIABLE, Workspace
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.risk import Risk
from bedside.models.probe.settings import Options
from bedside.privacy import gate
from bedside.privacy.audit import audit
from bedside.privacy.data_sheet import data_sheet
from bedside.privacy.release_log import note_release
from bedside.privacy.settings import Audit
from bedside.privacy.signal import measure_signal
from bedside.sources.originals import Original, in_reading_order, originals_of

NOT_SHARABLE = "neither consent nor licence allows sharing"
LABEL_COLUMNS = ("file", "label", "split", "label_origin", "licence")


def check_request(dataset: StoredDataset, out: Path, key: Path) -> None:
    if not dataset.shows_faces:
        _refuse(dataset, ["Pressure maps and posture photos identify the sleeper, and nothing here anonymizes them."])
    check_destinations(out, key)
    for name, source in dataset.sources.items():
        given = given_path(dataset.workspace, name, source)
        if given and any(place.resolve().is_relative_to(given.resolve()) for place in (out, key)):
            raise BedsideError(
                f"That lies inside the source '{name}', which would read it as data. Name another place."
            )


def bring_up_to_date(workspace: Workspace, dataset: str) -> None:
    """The caller holds the workspace's lock."""
    process = start_module(["dvc", "repro", f"audit@{dataset}"], {IN_RUN_VARIABLE: "1"}, cwd=workspace.root)
    try:
        failed = process.wait()
    finally:
        end_group(process)
    if failed:
        raise BedsideError(
            f"'{dataset}' could not be brought up to date, so nothing was released. Fix the error above."
        )


def release(dataset: StoredDataset, asked: Audit, probe: Options, out: Path, key: Path) -> Counter[str | None]:
    """`probe` judges whether the pictures still show their labels.

    Returns how many samples were left out for each reason; under None, how many went.
    """
    workspace, settings = dataset.workspace, dataset.settings
    rows = {row["sample"]: row for row in manifest.to_rows(dataset.manifest("anonymize"))}
    for row in rows.values():
        if not row["reason"] and not gate.may_share(row["licence"], row["consent"]):
            row["reason"] = NOT_SHARABLE
    originals = manifest.to_rows(dataset.manifest("split"))
    going = [row for row in originals if not rows[row["sample"]]["reason"]]
    outcomes = Counter(row["reason"] for row in rows.values())
    _require_enough(dataset, outcomes)

    photos = in_reading_order(originals_of(workspace, dataset.sources, going))
    files = _files(dataset, photos, rows)
    # Params may make the pipeline's audit cheaper, but not this one weaker.
    thorough = Audit(**{name: max(usual, getattr(asked, name)) for name, usual in Audit()})
    result = audit(photos, files.__getitem__, settings.anonymize, thorough)
    _require_pass(dataset, result)
    signal = measure_signal(photos, files, probe)
    merging = "or merge the lost classes into others with the dataset's `labels.map`"
    _refuse(dataset, gate.lost_labels(signal), f"{_remedy(dataset, 'Raise')}, {merging}.")

    names = {sample: f"{opaque_name()}.{shards.suffix(file.encoded)}" for sample, file in files.items()}
    listed: list[dict[str, Any]] = [
        {**rows[sample], "file": names[sample]} for sample in sorted(names, key=names.__getitem__)
    ]
    with whole_folder(out.resolve()) as folder:
        for one in listed:
            (folder / one["file"]).write_bytes(files[one["sample"]].encoded)
        write_csv(folder / "labels.csv", [*LABEL_COLUMNS, *["score"] * bool(settings.labels.ordered)], listed)
        result.write(folder / "audit.json")
        sheet = data_sheet(listed, dataset.sources.values(), settings.anonymize, result, signal)
        write_text(folder / "DATASHEET.md", sheet)
        places = _places(workspace, settings.sources)
        write_key(key, [(places[sample], names.get(sample), row["reason"]) for sample, row in rows.items()])
        hide_from_git(workspace, [key.resolve()])
        note_release(workspace, out, key, {row["subject"] or row["content_hash"] for row in listed})
    return outcomes


def _files(dataset: StoredDataset, photos: list[Original], rows: dict[str, manifest.Row]) -> dict[str, ShardMember]:
    settings, samples = dataset.settings.anonymize, [photo.row["sample"] for photo in photos]
    if settings.method == "surrogate":
        return dict(zip(samples, cross_fitted(photos, settings), strict=True))
    # These are the files that the pipeline has just attacked, so a failure there need not be measured again.
    staged = Risk.read(dataset.summary("audit"))
    if len(staged.attacks) > 1 and not gate.too_few(staged.people):
        _require_pass(dataset, staged)
    return {sample: ShardMember.read(dataset.root, rows[sample]) for sample in samples}


def _require_enough(dataset: StoredDataset, outcomes: Counter[str | None]) -> None:
    _, sharable = gate.count_people(dataset)
    if (small := gate.too_few(sharable)) and (withheld := outcomes[NOT_SHARABLE]):
        terms = (
            f"For {withheld} photo(s), {NOT_SHARABLE}. If the people did agree to it, write `sharing` in the "
            "table's consent column or, with no table, set the source's `consent: sharing`. If the photos are under "
            "an open licence, such as CC BY 4.0, set its `licence`."
        )
        small = [terms, *(small if outcomes[None] else [])]
    _refuse(dataset, small)


def _require_pass(dataset: StoredDataset, result: Risk) -> None:
    _refuse(dataset, gate.objections(result), f"{_remedy(dataset, 'Lower')}.")


def _remedy(dataset: StoredDataset, verb: str) -> str:
    is_surrogate = dataset.settings.anonymize.method == "surrogate"
    return f"{verb} `anonymize.directions`" if is_surrogate else "Use `anonymize.method: surrogate`"


def _refuse(dataset: StoredDataset, objections: list[str], *advice: str) -> None:
    """If there are any."""
    if objections:
        refusal = f"Release of '{dataset.name}' is refused, and nothing was written."
        raise BedsideError("\n  ".join([refusal, *objections, *advice]))


def _places(workspace: Workspace, sources: list[str]) -> dict[str, str]:
    return {
        link["sample"]: link["file"] + ("" if link["part"] is None else f"#{link['part']}")
        for source in sources
        for link in links.read(workspace, source)
    }

"""Hiding people's faces, sharing pictures, and erasing people."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bedside
from bedside.anonymize.settings import Anonymize
from bedside.cli.options import Patient, also_takes, people, require_agreement
from bedside.core.workspace import Workspace, exclusive

_DEFAULT = Anonymize()
_FORGOTTEN = "Forgotten. Run `dvc repro` to rebuild the datasets and retrain without them."
Key = Annotated[Path, typer.Option(help="A new CSV file, outside OUT, that links them to the originals.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")]


def _blurring(
    size: Annotated[int, typer.Option(min=32, max=4096, help="Side of the square output.")] = _DEFAULT.size,
    strength: Annotated[
        float, typer.Option(min=0.001, max=1, help="Blur on the eyes, nose and mouth, as a share of face size.")
    ] = _DEFAULT.strength,
    face_crops: Annotated[bool, typer.Option("--face-crops", help="Each photo is already cropped to a face.")] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Look harder for profiles and small faces. Slow.")
    ] = False,
    detector: Annotated[
        str | None, typer.Option(metavar="yunet|dlib", help="By default YuNet, if its weights are available.")
    ] = None,
    patient: Patient = None,
) -> dict[str, Any]:
    return locals()


@also_takes(_blurring, people)
def blur(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A folder, a zip file, a photo or a video.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the blurred files.")],
    key: Key,
    **options: Any,
) -> None:
    """Blur photos and videos: lightly on the patient's features, and strongly on everything else."""
    done = bedside.blur(source, out, key, **options)
    if done.note:
        print(done.note)
    total = done.written + sum(done.rejected.values())
    print(f"Blurred {done.written} of {total} files into {out}. The key is {key}; keep it private.")
    for outcome, reasons in {"rejected": done.rejected, "blurred strongly all over": done.all_over}.items():
        for reason, count in reasons.items():
            print(f"  {count} {outcome}: {reason}")
    if done.cut_short:
        print(f"  {done.cut_short} video(s) end early: the file is incomplete. Copy it again if you can.")
    if done.damaged:
        print(f"  {done.damaged} video(s) are damaged: what could not be read is grey. Copy them again if you can.")
    print("Blur is not anonymity: these are still personal data.")


def release(
    dataset: Annotated[str, typer.Argument(metavar="DATASET")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for pictures, labels and the data sheet.")],
    key: Key,
) -> None:
    """Export a dataset's pictures, if they hide who is in them, still show their labels, and may be shared."""
    from bedside.pipeline.params import load_params, planned_params
    from bedside.privacy.release import bring_up_to_date, check_request, release

    workspace = Workspace.find()
    check_request(load_params(workspace).dataset(workspace, dataset), out, key)
    with exclusive(workspace):
        bring_up_to_date(workspace, dataset)
        params = planned_params(workspace)
        audit, probe = params.datasets[dataset].audit, params.probe_of(dataset)
        outcomes = release(params.dataset(workspace, dataset), audit, probe, out, key)
    print(f"Released {outcomes.pop(None)} pictures to {out}. DATASHEET.md there has the measured risk and signal.")
    for reason, count in outcomes.most_common():
        print(f"  {count} left out: {reason}")
    print(f"The key is {key}; keep it private.")


def forget(
    subject: Annotated[
        str,
        typer.Argument(metavar="SUBJECT", help="ID, SOURCE:ID or a pseudonym; in a source without ids, a file's path."),
    ],
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Exclude a person from future runs, and delete the data and models that were derived from them."""
    from bedside.access.identity.people import update_exclusions
    from bedside.pipeline.leavers import finish_forgetting
    from bedside.pipeline.params import load_params
    from bedside.privacy.forget import Forgetting, order_to_forget
    from bedside.privacy.traces import held

    workspace = Workspace.find()
    if finish_forgetting(workspace) == subject:
        print(_FORGOTTEN)
        return
    with exclusive(workspace), held(workspace) as cache:
        sources = load_params(workspace).sources
        forgetting = Forgetting(workspace, cache, order_to_forget(workspace, sources, cache, subject))
        print("This will:", *forgetting.steps(), sep="\n  ")
        print("It cannot reach:", *forgetting.out_of_reach(), sep="\n  ")
        if dry_run:
            return
        require_agreement(yes)
        update_exclusions(workspace, sources)
        forgetting.carry_out()
    print(_FORGOTTEN)


def reset(yes: Yes = False, dry_run: DryRun = False) -> None:
    """Start afresh after private/secret is lost: delete what depends on it, and make a new secret."""
    from bedside.pipeline.params import load_params
    from bedside.privacy.reset import LOSSES, FreshStart
    from bedside.privacy.traces import held

    workspace = Workspace.find()
    params = load_params(workspace)
    with exclusive(workspace), held(workspace) as cache:
        start = FreshStart(workspace, params.sources, params.datasets, cache)
        print("This will:", *start.steps(), sep="\n  ")
        print("Unless you restore private/ instead:", *LOSSES, sep="\n  ")
        if dry_run:
            return
        require_agreement(yes)
        start.carry_out()
    print("Done. Forget again whoever was forgotten, add any source whose path was lost, then run `dvc repro`.")

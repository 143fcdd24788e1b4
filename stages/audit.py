"""audit: attack a dataset's anonymized pictures, and measure how much expression they keep."""

from bedside.core import manifest
from bedside.core.shards import Member
from bedside.core.workspace import Workspace
from bedside.evaluation.risk import Risk
from bedside.pipeline.params import Params
from bedside.privacy.audit.measuring import audit
from bedside.sources.originals import originals_of
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, key: str) -> None:
    dataset = params.dataset(workspace, key)
    if not dataset.shows_faces:
        note = "These are not faces. They are stored as they are, and are personal data."
        Risk(applies=False, notes=[note]).write(dataset.summary("audit"))
        return
    stored = {row["sample"]: row for row in manifest.to_rows(dataset.manifest("anonymize"))}
    rows = [row for row in manifest.to_rows(dataset.manifest("split")) if not stored[row["sample"]]["reason"]]
    risk = audit(
        originals_of(workspace, dataset.sources, rows),
        lambda sample: Member.read(dataset.root, stored[sample]),
        dataset.settings.anonymize,
        params.datasets[key].audit,
    )
    risk.write(dataset.summary("audit"))


if __name__ == "__main__":
    run_stage(main)

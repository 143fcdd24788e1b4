"""audit: attack a dataset's anonymized pictures, and measure how much expression they keep."""

from bedside.core import manifest
from bedside.core.files import write_json
from bedside.core.shards import ShardMember
from bedside.core.workspace import Workspace
from bedside.evaluation.risk import Risk
from bedside.pipeline.params import Params
from bedside.sources.originals import originals_of
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, key: str) -> None:
    dataset = params.dataset(workspace, key)
    if dataset.shows_faces:
        from bedside.privacy.audit import audit  # scikit-learn takes a second to import

        stored = {row["sample"]: row for row in manifest.to_rows(dataset.manifest("anonymize"))}
        rows = [row for row in manifest.to_rows(dataset.manifest("split")) if not stored[row["sample"]]["reason"]]
        risk = audit(
            originals_of(workspace, dataset.sources, rows),
            lambda sample: ShardMember.read(dataset.root, stored[sample]),
            dataset.settings.anonymize,
            params.datasets[key].audit,
        )
    else:
        risk = Risk(applies=False, notes=["These are not faces. They are stored as they are, and are personal data."])
    risk.write(dataset.summary("audit"))
    write_json(workspace.headline("audit", key), _headline(risk))


def _headline(risk: Risk) -> dict[str, float | None]:
    """The share of people whom the strongest attack named at its first try. Nothing where nobody was attacked."""
    if not risk.attacks:
        return {}
    named = max((ranks["rank1"] for ranks in risk.attacks.values()), key=lambda share: share.value)
    return {
        "reidentified": named.value,
        "reidentified_low": named.low,
        "reidentified_high": named.high,
        "reidentified_by_chance": risk.chance["rank1"],
    }


if __name__ == "__main__":
    run_stage(main)

"""anonymize: store a dataset's samples in shards, with faces anonymized and nothing of the files' metadata."""

from typing import cast

from bedside.anonymize.methods import anonymizer_for
from bedside.core import manifest
from bedside.core.errors import Rejected
from bedside.core.files import whole_folder, write_json
from bedside.core.memo import memo_file
from bedside.core.shards import ShardWriter
from bedside.core.workspace import Workspace
from bedside.pipeline.params import Params
from bedside.sources.originals import in_reading_order, originals_of
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, key: str) -> None:
    dataset = params.dataset(workspace, key)
    rows = manifest.to_rows(dataset.manifest("split"))
    originals = in_reading_order(originals_of(workspace, dataset.sources, [row for row in rows if not row["reason"]]))
    anonymizer = anonymizer_for(dataset.settings.anonymize, dataset.kind)
    with whole_folder(dataset.folder("anonymize")) as folder:
        members = anonymizer.anonymize_all(originals, folder, memo_file(workspace, "anonymize", key))
        with ShardWriter(folder) as shards:
            for row, member in zip((original.row for original in originals), members, strict=True):
                if isinstance(member, Rejected):
                    row["reason"] = str(member)
                else:
                    row.update(cast(manifest.Row, {**member.columns, **shards.add(row["sample"], member.encoded)}))
        stored = manifest.from_rows(rows)
        manifest.write(folder, stored)
    write_json(dataset.summary("anonymize"), manifest.counts(stored))


if __name__ == "__main__":
    run_stage(main)

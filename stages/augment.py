"""augment: make copies of the training images."""

from collections.abc import Iterable
from itertools import chain

import pandas as pd

from bedside.core import manifest
from bedside.core.files import whole_folder, write_json
from bedside.core.shards import ShardWriter
from bedside.core.workspace import Workspace
from bedside.dataset.split.assignment import may_be_copied
from bedside.pipeline.params import Params
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, key: str) -> None:
    dataset = params.datasets[key]
    originals, each = manifest.read(workspace.dataset(key, "anonymize")), dataset.augment.factor - 1
    parents = may_be_copied(originals, dataset.split) if each else originals[:0]
    with whole_folder(workspace.dataset(key, "augment")) as folder, ShardWriter(folder) as shards:
        copies: Iterable[pd.DataFrame] = []
        if len(parents):
            from bedside.dataset.augmentation import copy_parts  # albumentations takes seconds to import

            copies = copy_parts(parents, workspace.dataset_folder(key), dataset, shards)
        manifest.write_parts(folder, chain([originals], copies))
    write_json(workspace.summary("augment", key), {"augmented_originals": len(parents), "copies": len(parents) * each})


if __name__ == "__main__":
    run_stage(main)

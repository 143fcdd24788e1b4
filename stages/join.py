"""join: give each dataset the located rows of its sources."""

import pandas as pd

from bedside.core import manifest
from bedside.core.files import whole_folder
from bedside.core.workspace import Workspace
from bedside.pipeline.params import Params
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, _key: str) -> None:
    with whole_folder(workspace.joined) as folder:
        for name, dataset in params.datasets.items():
            tables = [manifest.read(workspace.source(source, "locate")) for source in sorted(dataset.sources)]
            manifest.write(folder / name, pd.concat(tables, ignore_index=True))


if __name__ == "__main__":
    run_stage(main)

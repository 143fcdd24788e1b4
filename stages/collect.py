"""collect: list a source's samples in a manifest, and keep the link to their files private."""

from bedside.core import manifest
from bedside.core.files import whole_folder, write_json
from bedside.core.workspace import Workspace
from bedside.pipeline.params import Params
from bedside.sources.collection import collect, store_links
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, key: str) -> None:
    layout, rows = collect(workspace, key, params.sources)
    collected = manifest.from_rows(rows)
    store_links(workspace, key, params.sources, rows)
    with whole_folder(workspace.source(key, "collect")) as folder:
        manifest.write(folder, collected)
    write_json(workspace.summary("collect", key), {"format": layout, **manifest.unnamed_counts(collected)})


if __name__ == "__main__":
    run_stage(main)

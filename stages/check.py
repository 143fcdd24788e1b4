"""check: validate params.yaml, clear whoever has left, and write the stamp that each later stage depends on."""

from bedside.core.failures import explained
from bedside.core.files import sweep_partials, whole_folder, write_json
from bedside.core.fingerprints import recall_parsed, save_parsed
from bedside.core.settings import read_yaml
from bedside.core.workspace import Workspace, held_by_stage
from bedside.pipeline.ablations import params_in_step
from bedside.pipeline.leavers import clear_leavers, finish_forgetting
from bedside.pipeline.stamps import all_stamps
from bedside.pipeline.upgrade import require_current


def main(workspace: Workspace) -> None:
    require_current(workspace)
    finish_forgetting(workspace, in_a_run=True)
    params = params_in_step(read_yaml(workspace.params_file))
    recall_parsed(workspace.parsed_code)
    stamps = all_stamps(workspace, params)
    save_parsed(workspace.parsed_code)
    if clear_leavers(workspace, params, stamps):
        stamps = all_stamps(workspace, params)
    for name in ("data", "metrics"):
        sweep_partials(workspace.root / name)
    for name in ("data/sources", "data/experiments", "metrics"):  # Stages depend on these even when they are empty.
        (workspace.root / name).mkdir(parents=True, exist_ok=True)
    with whole_folder(workspace.plan) as folder:
        write_json(folder / "params.json", params.model_dump(mode="json"))
        for name, stamp in stamps.items():
            write_json(folder / f"{name}.json", stamp)


if __name__ == "__main__":
    with explained(), held_by_stage(found := Workspace.find()):
        main(found)

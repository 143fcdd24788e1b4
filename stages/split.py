"""split: name the classes, and put each group of samples on one side for good."""

from bedside.access.identity import links
from bedside.core import manifest
from bedside.core.files import whole_folder, write_json
from bedside.core.workspace import Workspace
from bedside.dataset.labels import apply_labels, refuse_lists, refuse_names, refuse_typos, with_column
from bedside.dataset.split import ledger
from bedside.dataset.split.assignment import LINKS_TWO_SPLITS, describe, require_subjects, split_rows
from bedside.dataset.split.same_person import note_same_people, same_people
from bedside.pipeline.params import Params
from bedside.stages.runner import run_stage


def main(workspace: Workspace, params: Params, key: str) -> None:
    dataset = params.datasets[key]
    joined = with_column(manifest.read(workspace.joined / key), dataset.labels.column)
    table = apply_labels(joined, dataset.labels)
    require_subjects(table, params.sources)
    collected = [source for source in dataset.sources if workspace.links(source).exists()]
    files = {link["sample"]: link["file"] for source in collected for link in links.read(workspace, source)}
    table = refuse_names(table, dataset.labels, files)
    counts = (table["reason"].isna() | table["score"].notna()) & ~table["source"].isin(dataset.split.train_only)
    refuse_typos(written := joined["label"][counts], dataset.labels)
    if params.version > 2:  # Earlier params may rely on such a class.
        refuse_lists(written, dataset.labels)
    compared = {source: params.sources[source] for source in collected if dataset.split.match_faces}
    same = same_people(workspace, compared, set(manifest.kept(table)["subject"].dropna()))
    note_same_people(workspace, key, collected, same)
    table, sides = split_rows(table, dataset.split, ledger.read_sides(workspace.ledger(key), dataset), same)
    ledger.write_sides(workspace.ledger(key), dataset, sides)
    with whole_folder(workspace.dataset(key, "split")) as folder:
        manifest.write(folder, table)
    summary = describe(table)
    if same:
        summary["people_under_several_ids"] = len(same)
    write_json(workspace.summary("split", key), {"protocol": dataset.split.protocol, **summary})
    if conflicts := summary["duplicates_with_conflicting_labels"]:
        print(f"{key}: {conflicts} picture(s) appear more than once with different labels.")
    if same:
        print(
            f"{key}: {len(same)} face(s) appear under more than one subject id, and each is taken for one person. "
            f"private/same-person/{key}.csv lists them. If they are different people, set split.match_faces: false."
        )
    if linking := summary["rejected"].get(LINKS_TWO_SPLITS):
        print(f"{key}: {linking} sample(s) would link two splits. If you corrected subject ids, change split.seed.")


if __name__ == "__main__":
    run_stage(main)

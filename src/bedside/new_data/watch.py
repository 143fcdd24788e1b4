"""A scheduled run's check of each champion against the data that is new since the last run."""

from dataclasses import replace

from bedside.access.admission import admit
from bedside.access.identity import links
from bedside.access.identity.secret import ids_for
from bedside.core import manifest
from bedside.core.errors import BedsideError
from bedside.dataset.stored import StoredDataset
from bedside.evaluation.measures import MeasuringModel
from bedside.new_data.evaluation import assess
from bedside.new_data.samples import NewSamples
from bedside.readers.entry import Entry
from bedside.readers.inventory import claimed_entries, layout_of
from bedside.sources.origin import open_tree
from bedside.tracking import registry
from bedside.tracking.runs import flatten, log_metrics
from bedside.tracking.store import experiment_id, has_store, open_store

EXPERIMENT, MOST_FILES = "drift", 500
_DATA_TAG = "bedside.checked"


def check_champion(dataset: StoredDataset, name: str) -> list[str]:
    """A line for each source that had something new to check. `name` is the dataset's registered model."""
    workspace, lines = dataset.workspace, []
    if not (has_store(workspace) and (dataset.folder("split") / manifest.FILE_NAME).is_file()):
        return []
    try:
        export = registry.resolve(workspace, f"{name}@{registry.CHAMPION}")
    except BedsideError:  # There is none yet.
        return []
    for source in dataset.sources:
        if (samples := _arrivals(dataset, source)) is None:
            continue
        contents = sorted(str(entry.sha256) for entry in samples.entries)
        data = ids_for(workspace, dataset.sources[source]).of(export.name, *contents)
        with open_store(workspace) as client:
            home = experiment_id(workspace, client, EXPERIMENT)
            if client.search_runs([home], f"tags.`{_DATA_TAG}` = '{data}' and attributes.status = 'FINISHED'"):
                continue
        found = assess(MeasuringModel(export), samples, {})
        tags = {_DATA_TAG: data, "verdict": str(found.verdict), "moved": ", ".join(found.drift.moved)}
        tags |= {
            "champion": f"{name}, version {export.name.rpartition('-')[2]}",
            "mlflow.note.content": found.drift.why,
        }
        with open_store(workspace) as client:
            run = client.create_run(home, tags=tags, run_name=f"{name} on {source}").info.run_id
            log_metrics(client, run, flatten(found.counts(), "/"))
            client.set_terminated(run)
        lines.append(f"{name}@champion on {found.samples:,} new samples of {source}: {found.drift.why}")
    return lines


def _arrivals(dataset: StoredDataset, name: str) -> NewSamples | None:
    """Of the source's files that are in no split, because they are new or have no label, the latest."""
    workspace, source = dataset.workspace, dataset.sources[name]
    if source.phantom or source.web or source.data or name in dataset.settings.split.train_only:
        return None
    placed = set(dataset.manifest("split", ["sample", "split"]).dropna()["sample"])
    linked = links.read(workspace, name) if workspace.links(name).is_file() else []
    known = {link["file"] for link in linked if link["sample"] in placed}
    tree = open_tree(workspace, name, source)
    source = source.model_copy(update={"format": layout_of(tree, source)})
    admitted = admit(tree, source, claimed_entries(tree, source), [workspace], name)

    def changed(entry: Entry) -> float:
        return 0 if tree.is_zip or not (file := tree.folder / entry.file).exists() else file.stat().st_mtime

    new = sorted((one for one in admitted.entries if not one.reason and one.file not in known), key=changed)
    samples = NewSamples.of(replace(admitted, entries=new[-MOST_FILES:]))
    return samples if samples.shows_anyone else None

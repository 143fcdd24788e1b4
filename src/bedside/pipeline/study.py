"""A workspace from Python: run it, read its results, and train on its data in your own code."""

import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from bedside.core.errors import BedsideError, named, suggest
from bedside.core.failures import failure_of_child
from bedside.core.processes import end_group, start_module
from bedside.core.workspace import Workspace, exclusive
from bedside.pipeline.freshness import fresh_stages
from bedside.pipeline.params import Params, load_params, planned_params
from bedside.pipeline.stamps import stale_stamps
from bedside.pipeline.upgrade import require_current

if TYPE_CHECKING:
    import pandas as pd

    from bedside.dataset.samples import LabelledSamples
    from bedside.evaluation.comparison import Table
    from bedside.evaluation.results import Result


class Study:
    """The workspace that holds `path`, as `bedside init` makes one."""

    def __init__(self, path: str | Path = ".") -> None:
        self.workspace = Workspace.find(None if path == "." else Path(path))

    def __repr__(self) -> str:
        return f"Study({str(self.workspace.root)!r})"

    def run(self, *targets: str) -> Self:
        """Bring it up to date as a Prefect flow, printing its progress. A failed stage raises `BedsideError`.

        A target is a stage (`train@a`), a kind of stage (`train`) or an entry (`a`). With none, all is run.
        """
        require_current(self.workspace)
        load_params(self.workspace)
        with exclusive(self.workspace):  # The flow would find it busy too, but only after starting a server.
            pass
        # In a process of its own, since Prefect takes its server's address and the logging settings once for all.
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with failure_of_child() as (variables, read_failure):
            flow = start_module(["bedside.flows.once", *targets], variables, cwd=self.workspace.root, **pipes)
            try:
                for line in flow.stdout or ():
                    print(line, end="", flush=True)
                flow.wait()
            finally:
                end_group(flow, grace_seconds=60)  # It has its own stages and server to end.
            if flow.returncode:
                raise BedsideError(
                    failure.message if (failure := read_failure()) else "The run was stopped. Run it again."
                )
        return self

    def results(self) -> "pd.DataFrame":
        """The rows of reports/results.csv, for each experiment that the last run left with a result."""
        import pandas as pd

        from bedside.evaluation.results import COLUMNS, result_rows

        return pd.DataFrame(result_rows(self._results(planned_params(self.workspace)).values()), columns=list(COLUMNS))

    def compare(self, *names: str, metric: str | None = None) -> "list[Table]":
        """Tables, ranked on validation: the named experiments or ablations, or all that share a test set."""
        from bedside.evaluation.comparison import all_tables, compare
        from bedside.evaluation.results import chosen_results

        results = self._results(params := planned_params(self.workspace))
        if not names:
            return all_tables(results, metric)
        return [compare(chosen_results(params.all_experiments(self.workspace), results, list(names)), metric)]

    def dataset(
        self, name: str, split: Literal["train", "val", "test"], *, fold: int | None = None
    ) -> "LabelledSamples":
        """One side of a dataset's split, as the pipeline's own models get it, and fit for a `DataLoader`.

        Under cross-validation, `fold` says which fold is the test set.
        """
        from bedside.dataset.labels import classes_in
        from bedside.dataset.samples import LabelledSamples
        from bedside.dataset.split.partitions import partitions

        dataset = (params := load_params(self.workspace)).dataset(self.workspace, name)
        if split not in (sides := ("train", "val", "test")):
            raise BedsideError(f"Unknown split '{split}'. {suggest(split, sides)}")
        # Someone may have withdrawn since the last run.
        if f"filter@{name}" not in fresh_stages(self.workspace, params, stale_stamps(self.workspace, params)):
            raise BedsideError(f"The dataset '{name}' is not up to date. First call .run('filter@{name}').")
        table = dataset.manifest("filter")
        parts = {part.name: part for part in partitions(table, dataset.settings.split)}
        if (dataset.settings.split.folds is None) != (fold is None):
            advice = (
                "has no folds. Leave `fold` out" if fold is not None else f"has {len(parts)} folds. Give `fold`, from 0"
            )
            raise BedsideError(f"The dataset '{name}' {advice}.")
        part = named(parts, "model" if fold is None else f"fold-{fold}", "fold")
        return LabelledSamples(
            dataset.samples(getattr(part, split)), classes_in(table, dataset.settings.labels.ordered)
        )

    def _results(self, params: Params) -> "dict[str, Result]":
        from bedside.evaluation.results import read_results

        results = read_results(params.all_experiments(self.workspace), "evaluate", fresh_stages(self.workspace, params))
        if not results:
            raise BedsideError("There are no results yet. Run `dvc repro`.")
        return results

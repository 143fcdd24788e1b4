"""train: fit an experiment's model, logging each epoch to MLflow."""

from bedside.config.params import Params
from bedside.config.workspace import Workspace
from bedside.parallel import run_job
from bedside.stages.runner import run_stage
from bedside.tracking.live import live_run
from bedside.training.experiment import Order, train
from bedside.training.record import run_fingerprint


def main(workspace: Workspace, params: Params, key: str) -> None:
    experiment = params.experiments[key]
    split, fingerprint = params.datasets[experiment.dataset].split, run_fingerprint(workspace, key, experiment.dataset)
    with live_run(workspace, params, key, fingerprint) as on_epoch:
        run_job(train, Order(workspace, key, experiment, split, fingerprint, on_epoch))


if __name__ == "__main__":
    run_stage(main)

"""train: fit an experiment's model, logging each epoch to MLflow."""

from functools import partial

from bedside.core.cluster import run_job
from bedside.core.workspace import Workspace
from bedside.models.family import ProbeFamily
from bedside.pipeline.freshness import require_fresh_parent
from bedside.pipeline.params import Params
from bedside.stages.runner import run_stage
from bedside.tracking.live import live_run
from bedside.training.folds import train


def main(workspace: Workspace, params: Params, key: str) -> None:
    experiment = params.experiment(workspace, key)
    require_fresh_parent(workspace, params, key)
    fingerprint = experiment.fingerprint()
    with live_run(experiment, fingerprint) as on_epoch:
        work = partial(train, fingerprint=fingerprint, on_epoch=on_epoch)
        is_probe = isinstance(experiment.settings.family, ProbeFamily)
        run_job(work, experiment, wants_gpu=experiment.settings.train.device != "cpu" and not is_probe)


if __name__ == "__main__":
    run_stage(main)

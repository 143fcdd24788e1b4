"""One fit of a probe: in one step, without PyTorch, and with no cache of inputs, since those are untouched faces."""

from bedside.core.workspace import Workspace
from bedside.models.pretrained import BUILTIN
from bedside.models.probe.settings import Options
from bedside.training.job import Job
from bedside.training.lineage import Parent, refuse_leaks
from bedside.training.record import Fit


def fit_probe(job: Job) -> Fit:
    job.require_samples()
    family, options = job.experiment.family, job.experiment.options
    assert isinstance(options, Options)
    if options.pretrained and options.encoder != BUILTIN:  # It carries what its encoder learned.
        workspace = Workspace.around(job.train.folder)
        parent = Parent.at(family.module("encoder_files").encoder_file(options), workspace)
        if workspace:
            refuse_leaks(parent, workspace, job.train.folder, "options.encoder")
        parent.write_link(job.out)
    measures = family.module("fit").fit(job.experiment, job.classes, job.train, job.val, job.out)
    job.on_epoch(1, measures)
    parameters, size = family.module("fit").size_of(options, job.out)
    return Fit(parameters=parameters, history=[measures], best_epoch=1, details=None, weights_bytes=size)

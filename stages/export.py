"""export: bundle a trained model as ONNX, with all that is needed to run it elsewhere."""

from bedside.core.files import whole_folder, write_text
from bedside.core.workspace import Workspace
from bedside.evaluation.home import home_of
from bedside.evaluation.results import read_summary
from bedside.export.bundle import CARD_FILE, write_bundle
from bedside.pipeline.params import Params
from bedside.report.card import model_card
from bedside.stages.runner import run_stage
from bedside.training.export import export


def main(workspace: Workspace, params: Params, key: str) -> None:
    experiment = params.experiment(workspace, key)
    with whole_folder(experiment.folder("export")) as folder:
        exported, summary = export(experiment, folder), read_summary(experiment)
        home_of(experiment, exported.bundle, summary).write(folder)
        write_bundle(folder, exported.bundle)
        write_text(folder / CARD_FILE, model_card(exported, summary))


if __name__ == "__main__":
    run_stage(main)

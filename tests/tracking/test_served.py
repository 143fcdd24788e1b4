"""An export behind MLflow's server."""

import json

import mlflow.pyfunc
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

from bedside.tracking.pyfunc import FOLDER_VARIABLE, save_model
from support.nights import template_export, write_night


def test_a_server_reads_only_paths_in_the_folder_that_it_was_given(tmp_path, monkeypatch):
    for name in ("inbox", "inbox-2"):
        write_night(tmp_path / name / "a.csv", "2026-03-14T22:00", [("left", 10)])
    save_model(template_export(tmp_path / "export"), tmp_path / "model")
    model = mlflow.pyfunc.load_model(str(tmp_path / "model"))

    def ask(path):
        answer = scoring_server.invocations(
            json.dumps({"inputs": [f"{tmp_path}/{path}"]}), "application/json", model, None
        )
        return [row["label"] for row in json.loads(answer.response)["predictions"]]

    monkeypatch.setenv(scoring_server._MLFLOW_IS_IN_SERVING_ENVIRONMENT.name, "")  # So that it is put back.
    assert model.predict([str(tmp_path / "inbox-2/a.csv")])["label"].tolist() == ["left", "left"]
    scoring_server.init(model)
    with pytest.raises(MlflowException, match=FOLDER_VARIABLE):
        ask("inbox/a.csv")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "inbox"))
    assert ask("inbox/a.csv") == ["left", "left"]
    for path in ("inbox-2/a.csv", "inbox/../inbox-2"):
        with pytest.raises(MlflowException, match=FOLDER_VARIABLE):
            ask(path)

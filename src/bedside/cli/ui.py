from typing import Annotated

import typer


def command(
    mlflow_port: Annotated[int, typer.Option(min=0, max=65535)] = 5000,
    prefect_port: Annotated[int, typer.Option(min=0, max=65535)] = 4200,
) -> None:
    """Serve the MLflow and Prefect UIs on loopback until interrupted."""
    import signal
    from contextlib import nullcontext

    from bedside.core.processes import treat_termination_as_interrupt
    from bedside.core.workspace import Workspace
    from bedside.pipeline.execution.prefect_profile import set_up_prefect
    from bedside.pipeline.execution.servers import mlflow_server, prefect_server
    from bedside.tracking.descriptions import describe_models
    from bedside.tracking.overview import FOR_TRAINING, publish_overview
    from bedside.tracking.store import artifacts_uri, local_uri, open_store, server_uri

    workspace = Workspace.find()
    set_up_prefect(workspace)
    treat_termination_as_interrupt()
    with open_store(workspace) as client:
        describe_models(client)
        results = publish_overview(workspace, client)
    local = mlflow_server(workspace, mlflow_port, local_uri(workspace), artifacts_uri(workspace))
    with (
        nullcontext(server_uri()) if server_uri() else local as mlflow,
        prefect_server(workspace, prefect_port) as prefect,
    ):
        if results:
            print(f"Results: {mlflow}{results}\nRegistered models: {mlflow}/#/models{FOR_TRAINING}")
        else:
            print(f"MLflow, with no runs yet: {mlflow}")
        print(f"Prefect: {prefect}\nCtrl-C stops.", flush=True)
        signal.pause()

def command() -> None:
    """Bring a workspace of an earlier release up to date. It is safe to interrupt and to repeat."""
    from bedside.core.workspace import Workspace, exclusive
    from bedside.pipeline.upgrade import upgrade

    workspace, changed = Workspace.find(), False
    with exclusive(workspace):
        for line in upgrade(workspace):
            print(line, flush=True)
            changed = True
    print("Upgraded. Run `dvc repro`." if changed else "The workspace is up to date.")

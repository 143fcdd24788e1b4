import subprocess
from datetime import date

from bedside.core.workspace import Workspace
from bedside.report.provenance import provenance


def test_the_commit_is_named_and_a_runs_own_files_do_not_count_as_changes(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.invalid"]
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True).strip()

    def write(text, *names):
        for name in names:
            (workspace.root / name).write_text(text)

    workspace = Workspace(tmp_path / "study")
    (workspace.root / "metrics").mkdir(parents=True)
    write("1", "params.yaml", "dvc.lock", "metrics/a.json")
    assert "outside any git repository" in provenance(workspace) and str(date.today().year) in provenance(workspace)
    git("init", "-q")
    assert "before the first git commit" in provenance(workspace)
    git("commit", "-q", "--allow-empty", "-m", "Without the params")
    assert provenance(workspace).endswith("with uncommitted changes.")
    git("add", "--all")
    git("commit", "-qm", "Start")
    write("22", "dvc.lock", "metrics/a.json", "notes.txt")
    assert provenance(workspace).endswith(f"from commit {git('rev-parse', 'HEAD')[:7]}.")
    write("22", "params.yaml")
    assert provenance(workspace).endswith("with uncommitted changes.")
    git("add", "--all")
    assert provenance(workspace).endswith("with uncommitted changes.")

import pytest
import typer
from typer.testing import CliRunner

from bedside.cli.options import also_takes, mat, people


@pytest.mark.parametrize(
    ("typed", "keywords"),
    [
        ("", {}),
        ("--grid 64X32 --not-mirrored", {"grid": [64, 32], "mirrored": False}),
        ("--consent-column ok=ja --consent-column ok=1", {"consent_columns": {"ok": ["ja", "1"]}}),
        ("--withdrawal-list left.txt --encoding gbk", {"withdrawal_lists": ["left.txt"], "encoding": "gbk"}),
    ],
)
def test_a_command_gets_the_options_that_were_given_as_a_sources_keys(typed, keywords):
    app, calls = typer.Typer(), []

    @app.command()
    @also_takes(mat, people)
    def command(path: str, **options):
        calls.append((path, options))

    CliRunner().invoke(app, f"here {typed}", catch_exceptions=False)
    assert calls == [("here", keywords)]

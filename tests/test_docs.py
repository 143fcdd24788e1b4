"""The manual's links lead somewhere, and its references cover the commands and params that exist."""

import re
from pathlib import Path
from typing import get_args
from urllib.parse import unquote, urlsplit

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from bedside.cli.main import app
from bedside.core.settings import Section
from bedside.evaluation.settings import Origin
from bedside.models.registry import MODELS, PATTERNS
from bedside.models.settings import Training
from bedside.pipeline.params import Params
from bedside.pipeline.studies.catalog import study_names

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
COMMANDS = get_command(app).commands
FAMILIES = {family.package: family for family in (*MODELS.values(), *PATTERNS.values())}
SHARED_SECTIONS = {"stock_yolo": "safe-yolo", "timm_model": "your-own-model", "own_model": "your-own-model"}


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def sections(page):
    """The text under each heading, by the anchor that GitHub makes from it."""
    found = re.findall(r"^#+ ([^\n]+)(.*?)(?=^#+ |\Z)", prose(page), flags=re.M | re.S)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-"): text for heading, text in found}


def links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    return re.findall(r"""(?:\]\(|\b(?:src|href)=")([^\s)"]+)""", text)


def resolves(link, page):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = page.parent / unquote(address.path) if address.path else page
    return target.exists() and (not address.fragment or address.fragment in sections(target))


def words_in_code(text):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", text))))


def keys_of(annotation):
    """Those of every section within it, but for what only `bedside ablate` writes."""
    if isinstance(annotation, type) and issubclass(annotation, Section) and annotation is not Origin:
        fields = annotation.model_fields
        return set(fields).union(*(keys_of(field.annotation) for field in fields.values()))
    return set().union(*map(keys_of, get_args(annotation)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_a_row_with_exactly_its_options(name):
    """Those that several commands share are in a section, to which the row links."""
    page = sections(DOCS / "commands.md")
    row = re.search(rf"^\| `{name}[ `].*", page["commands"], flags=re.M)
    assert row, f"docs/commands.md needs a row for `{name}`"
    listed = " ".join([row[0], *(page[anchor] for anchor in re.findall(r"\]\(#([\w-]+)\)", row[0]))])
    options = [one for one in COMMANDS[name].params if one.param_type_name == "option"]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    assert set(re.findall(r"(?<=[` ])--?[a-z][a-z-]*", listed)) == flags


def test_the_list_of_commands_cuts_no_summary_short():
    listed = " ".join(CliRunner().invoke(app, "--help").output.split())
    assert [name for name, command in COMMANDS.items() if command.help.partition("\n")[0] not in listed] == []


def test_every_key_and_study_is_in_the_params_reference():
    assert keys_of(Params).union(keys_of(Training), study_names()) - words_in_code(prose(DOCS / "params.md")) == set()


@pytest.mark.parametrize("package", FAMILIES)
def test_every_key_of_a_model_is_in_its_section(package):
    settings = FAMILIES[package].module("settings")
    section = sections(DOCS / "models.md")[SHARED_SECTIONS.get(package, package.replace("_", "-"))]
    own_keys = keys_of(settings.Options) | (keys_of(settings.Training) - keys_of(Training))
    assert own_keys - words_in_code(section) == set()

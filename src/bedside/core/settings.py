"""What every section of params.yaml shares: reading it, checking it, and saying what is wrong."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, YAMLError

from bedside.core.errors import BedsideError, suggest

# Names become folder names and words of a shell command.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
MAX_BYTES = 5_000_000


class Section(BaseModel):
    """A mapping in params.yaml that refuses keys it does not know. Left empty, it takes its defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return given


Settings = TypeVar("Settings", bound=Section)


def read_yaml(path: Path, *, keep_comments: bool = False) -> Any:
    if path.stat().st_size > MAX_BYTES:
        raise BedsideError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB. Check that it is the right file.")
    yaml = YAML(typ="rt" if keep_comments else "safe")
    yaml.preserve_quotes = True
    try:
        return yaml.load(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BedsideError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "bad syntax"
        where = f", line {mark.line + 1}" if mark else ""
        raise BedsideError(f"{path.name}{where}: {problem}. Fix the YAML there; indent with spaces.") from None


def checked(section: type[Settings], **keys: object) -> Settings:
    """From a function's keywords or a command's options."""
    try:
        return section.model_validate(keys)
    except ValidationError as error:
        raise BedsideError("\n".join(problems_in(error))) from None


def problems_in(error: ValidationError) -> list[str]:
    """Each names its key, and says what to write."""
    return list(dict.fromkeys(map(_describe, error.errors())))


def _describe(detail: ErrorDetails) -> str:
    # Pydantic adds the name of each union member it tried, such as "constrained-int", to the location.
    key = ".".join(str(part) for part in detail["loc"] if not re.match(r"constrained-|.*\[", str(part)))
    context, given = detail.get("ctx", {}), detail["input"]
    match detail["type"]:
        case "value_error":
            problem = str(context["error"])
        case "missing":
            problem = "this key is required. Add it."
        case "literal_error":
            choices = [quoted or bare for quoted, bare in re.findall(r"'([^']*)'|(\d+)", context["expected"])]
            problem = f"unknown value {given!r}. {suggest(given, choices)}"
        case "string_pattern_mismatch" if context["pattern"] == NAME_PATTERN:
            problem = "a name has up to 80 letters, digits, '.', '_' and '-', and starts with a letter or digit."
        case "dict_type" if given is None:
            problem = "this section is empty. Add an entry, or write {}."
        case "model_type":
            problem = f"expected keys and values here, not {given!r}."
        case _:
            problem = f"{detail['msg'].replace('Input', 'the value')}, not {given!r}."
    return f"{key}: {problem}" if key else problem

"""Writing ablations out as ordinary datasets and experiments, since DVC reads only those."""

import copy
import itertools
import os
import re
from typing import Any

from bedside.core.errors import BedsideError, suggest
from bedside.core.files import digest
from bedside.evaluation.settings import Ablation
from bedside.pipeline.params import Params, validate

MAX_EXPERIMENTS = 1000
_SECTIONS = ("datasets", "experiments")
_DATA_PREFIX = "dataset."


def written_out(given: Any) -> dict[str, dict[str, Any]]:
    """The datasets and experiments that the declared ablations stand for."""
    declared = _declared_only(given)
    entries: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
    for name, ablation in validate(declared).ablations.items():
        _write_out(name, ablation, declared, entries)
    validate(_with(declared, entries))
    return entries


def params_in_step(given: Any) -> Params:
    """The contents of params.yaml, once its ablations are known to be written out."""
    # The declared entries go first, so that a mistake is named where the user made it, and not in the copies.
    expected = validate(_with(_declared_only(given), written_out(given)))
    if (params := validate(given)) == expected:
        return params
    if os.environ.get("DVC_EXP_NAME"):
        raise BedsideError(
            "`dvc exp run -S` cannot change an ablation, its base or its variants in one step, because DVC lists the "
            "experiments before they can be written out again. The change is now in params.yaml. To apply it to the "
            "whole ablation, run `bedside ablate`, then `dvc exp run`. To try it on one experiment, undo it, and copy "
            "that experiment under a new name."
        )
    raise BedsideError("The ablations in params.yaml disagree with its experiments. Run `bedside ablate`.")


def _declared_only(given: Any) -> Any:
    """The contents of params.yaml without the entries that `bedside ablate` wrote."""
    if not isinstance(given, dict):
        return given
    return given | {
        section: {str(name): entry for name, entry in given[section].items() if not is_written_out(entry)}
        for section in _SECTIONS
        if isinstance(given.get(section), dict)
    }


def is_written_out(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("ablation") is not None


def _with(declared: dict[str, Any], entries: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return declared | {section: declared[section] | entries[section] for section in _SECTIONS}


def _write_out(name: str, ablation: Ablation, declared: dict[str, Any], entries: dict[str, dict[str, Any]]) -> None:
    def add(section: str, key: str, entry: dict[str, Any]) -> None:
        if key in declared[section] or entries[section].setdefault(key, entry) != entry:
            raise BedsideError(f"ablations.{name} would write {section}.{key}, which exists. Rename one of them.")

    if ablation.base not in declared["experiments"]:
        hint = suggest(ablation.base, map(str, declared["experiments"]))
        raise BedsideError(f"ablations.{name}.base: unknown experiment '{ablation.base}'. {hint}")
    for position, (variant, changes) in enumerate(_variants(name, ablation).items()):
        if "seed" in changes:
            raise BedsideError(f"ablations.{name} varies `seed`. List the seeds under `seeds` instead.")
        data = {key.removeprefix(_DATA_PREFIX): value for key, value in changes.items() if key.startswith(_DATA_PREFIX)}
        own = {key: value for key, value in changes.items() if not key.startswith(_DATA_PREFIX)}
        experiment = _changed(declared["experiments"][ablation.base], own)
        if data and str(experiment["dataset"]) in declared["datasets"]:
            dataset = _changed(declared["datasets"][str(experiment["dataset"])], data) | {"ablation": name}
            experiment["dataset"] = _name(f"{name}_{_label(data)}")
            if entries["datasets"].get(experiment["dataset"], dataset) != dataset:
                experiment["dataset"] += f"-{digest(dataset)[:7]}"
            add("datasets", experiment["dataset"], dataset)
        for seed in ablation.seeds:
            origin = {"name": name, "variant": variant, "baseline": position == 0}
            entry = copy.deepcopy(experiment) | {"seed": seed, "ablation": origin}
            add("experiments", f"{_name(f'{name}_{variant}')}_s{seed}", entry)


def _variants(name: str, ablation: Ablation) -> dict[str, dict[str, Any]]:
    """Each named variant crossed with each combination of the varied values. The first is the baseline."""
    grid = list(itertools.islice(itertools.product(*ablation.vary.values()), MAX_EXPERIMENTS + 1))
    named = ablation.variants or {"": {}}
    if len(grid) * len(named) * len(ablation.seeds) > MAX_EXPERIMENTS:
        raise BedsideError(f"ablations.{name} makes more than {MAX_EXPERIMENTS} experiments. Vary fewer values.")
    variants: dict[str, dict[str, Any]] = {}
    for (title, changes), values in itertools.product(named.items(), grid):
        point = dict(zip(ablation.vary, values, strict=True))
        label = "_".join(filter(None, [title, _label(point)])) or "base"
        variants[label if label not in variants else f"{label}_{len(variants)}"] = changes | point
    return variants


def _changed(entry: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    entry = copy.deepcopy(entry)
    for dotted, value in changes.items():
        *parents, last = dotted.split(".")
        section = entry
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                section[parent] = {}
            section = section[parent]
        section[last] = copy.deepcopy(value)
    return entry


def _label(changes: dict[str, Any]) -> str:
    def word(value: Any) -> str:
        text = ("off", "on")[value] if isinstance(value, bool) else str(value)
        # A dot in a name would read as nesting in `dvc exp run -S`.
        return re.sub(r"[^A-Za-z0-9-]+", "-", text.replace(".", "p")).strip("-")

    return "_".join(f"{key.rpartition('.')[2]}-{word(value)}" for key, value in changes.items())


def _name(text: str) -> str:
    return text if len(text) <= 68 else f"{text[:60]}-{digest(text)[:7]}"

"""Adding a source to a workspace, as a new dataset or to an existing one. Nothing changes unless all of it can."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap

from bedside.access.identity.people import (
    SharedIds,
    own_word,
    people_to_set,
    sharing_ids,
    tidy_names,
    update_exclusions,
)
from bedside.access.paths import record_path, stored_path, stored_paths
from bedside.core.errors import BedsideError, named
from bedside.core.files import write_text
from bedside.core.git_exclude import hide_from_git
from bedside.core.settings import NAME_PATTERN, read_yaml
from bedside.core.workspace import Workspace
from bedside.faces import weights
from bedside.media.table import column_name, index_tables
from bedside.media.tree import Tree
from bedside.pipeline.commissioning import PUBLIC_MATS, Commissioning
from bedside.pipeline.params import load_params, validate
from bedside.pipeline.params_file import append_entry, set_key, write_ablations_out, yaml_text
from bedside.pipeline.starter import Ordering, block, question, starter_dataset, starter_experiments
from bedside.readers.settings import DECLARATIONS, FACE_KINDS, Source
from bedside.readers.typos import several_in_one
from bedside.sources.survey import Survey, survey

# How files are read. What is declared about people, consent or blur is never taken over from another source.
_INHERITED = {"subject_pattern", "grid", "head", "mirrored", "encoding"}
_COLUMN_KEYS = {"label_column", "other_label_columns"}


@dataclass(frozen=True)
class Request:
    name: str
    path: Path
    settings: dict[str, Any]
    """Keys of the source in params.yaml."""
    people: SharedIds
    to: str | None = None
    """The dataset that it joins."""
    probe_only: bool = False
    ordering: Ordering = field(default_factory=Ordering)

    @property
    def label_columns(self) -> list[str]:
        named = self.settings.get("label_column"), *self.settings.get("other_label_columns", ())
        return list(dict.fromkeys(map(column_name, filter(None, named))))

    @property
    def dataset_columns(self) -> list[str]:
        """Each gets a dataset, whether or not the source is new."""
        return [] if self.to else self.label_columns


class Addition:
    """Making one looks at the files and changes nothing; `carry_out` does."""

    def __init__(self, workspace: Workspace, request: Request) -> None:
        self._workspace, self._request, self._params = workspace, request, load_params(workspace)
        self._check_names()
        self._name = self._source_name()
        self._known = self._params.sources.get(self._name)
        self._first = self._params.sources_of(request.to)[0] if request.to else None
        """The source that a batch is read like."""
        self._settings = self._with_columns(self._source_settings())
        self._datasets = self._new_datasets()
        # Different people are not those who were forgotten under the same ids.
        people = {"people": own_word(self._name, self._params.sources)} if request.people.different else {}
        self.found: Survey = survey(request.path, self._settings | people, [workspace], self._name)
        if request.probe_only and self.found.kind not in FACE_KINDS:
            raise BedsideError("The probe reads faces, and these are postures. Leave out --probe-only.")

    def carry_out(self) -> Iterator[str]:
        """Lines for the user."""
        workspace, name, found = self._workspace, self._name, self.found
        people, document = self._people(), read_yaml(workspace.params_file, keep_comments=True)
        if not found.kept:
            raise BedsideError(
                f"Nothing usable is at {self._request.path}. `bedside inspect PATH --rejected` says why."
            )
        yield from self._add_datasets(document, []) if self._known else self._add_source(document)
        for source, word in people.items():
            set_key(document["sources"], source, "people", word)
        declared = sorted(DECLARATIONS & self._request.settings.keys()) if self._known else []
        declared += sorted(_COLUMN_KEYS & self._settings.keys()) if self._known and self._datasets else []
        for key in declared:
            set_key(document["sources"], name, key, self._settings[key])
        self._refuse_side_effects(text := yaml_text(document), {*people, name})
        record_path(workspace, name, found.path)
        if people or declared or self._datasets or not self._known:
            write_text(workspace.params_file, text)
        if self._request.to:
            write_ablations_out(workspace)  # Their datasets are copies of this one.
        update_exclusions(workspace, load_params(workspace).sources)
        if not self._settings.get("public"):
            hide_from_git(workspace, found.paths())
        if self._known and not self._datasets:
            yield f"Source '{name}' now reads these files."
        else:
            yield f"Added {', '.join(map(repr, self._datasets or [name]))} to params.yaml."
        yield from self._advice()

    def _check_names(self) -> None:
        request, params = self._request, self._params
        if not re.fullmatch(NAME_PATTERN, request.name):
            raise BedsideError(
                f"'{request.name}' cannot be a name. Use letters, digits, '.', '_' and '-', and put NAME before PATH."
            )
        if request.people.different and (request.people.same or request.people.same_as):
            raise BedsideError("They cannot be both the same and different people. Give one of the two options.")
        if request.people.same_as:
            named(params.sources, request.people.same_as, "source")
        known = params.sources.get(request.name)
        if known and (known.path or known.web or known.phantom or request.to):
            raise BedsideError(f"params.yaml already has a source '{request.name}'. Choose another name.")
        if request.to:
            named({name: one for name, one in params.datasets.items() if not one.ablation}, request.to, "dataset")
        name, datasets = request.to or request.name, params.datasets.items()
        has_scale = any(one.labels.ordered for key, one in datasets if key == request.to or request.name in one.sources)
        is_changing = (request.to or known) and not (request.dataset_columns or has_scale)
        if is_changing and (request.ordering.ordered or request.ordering.levels):
            raise BedsideError(f"'{name}' exists already. Set `ordered` under its dataset's `labels` in params.yaml.")

    def _source_name(self) -> str:
        """Another label column of files that are a source already needs no second one."""
        request, sources = self._request, self._params.sources
        if request.name in sources or not request.dataset_columns:
            return request.name
        paths, path = stored_paths(self._workspace, sources), stored_path(self._workspace, request.path)
        return next((name for name in sources if paths.get(name) == path), request.name)

    def _with_columns(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A new source's own label is the first column named, unless the data that it joins has that as another."""
        joined = self._first.other_label_columns if self._first else []
        own, others = settings.get("label_column"), settings.get("other_label_columns", [])
        for column in self._request.label_columns:
            if not (own or self._known or column in map(column_name, joined)):
                own = column
            elif column not in map(column_name, [own or "label", *others]):
                others = [*others, column]
        columns = {"label_column": own, "other_label_columns": others}
        return settings | {key: value for key, value in columns.items() if value}

    def _new_datasets(self) -> dict[str, str | None]:
        """Each one's `labels.column`, which is None for the source's own label."""
        request = self._request
        if not request.dataset_columns:
            return {} if self._known or request.to else {request.name: None}
        learned = [one.labels.column for one in self._params.datasets.values() if self._name in one.sources]
        others = {column_name(one): one for one in self._settings.get("other_label_columns", ())}
        columns = [one for one in request.dataset_columns if others.get(one) not in learned]
        if len(columns) == 1 and request.name not in self._params.datasets:
            return {request.name: others.get(columns[0])}
        # A heading in another script cannot be part of a name.
        names = [f"{request.name}-{one if one.isascii() else at}" for at, one in enumerate(columns, len(learned) + 1)]
        return dict(zip(names, map(others.get, columns), strict=True))

    def _source_settings(self) -> dict[str, Any]:
        given = {key: value for key, value in self._request.settings.items() if key not in _COLUMN_KEYS}
        if self._known:
            stated = self._known.model_dump(mode="json")
            if differing := sorted(key for key in given.keys() - DECLARATIONS if (stated[key] or False) != given[key]):
                raise BedsideError(f"Source '{self._name}' exists already. Set its `{differing[0]}` in params.yaml.")
            return self._known.declaring(given).model_dump(mode="json", exclude_unset=True)
        if not (first := self._first):
            return given
        has_table = self._request.path.exists() and index_tables(Tree(self._request.path, first.encoding))
        keys = _INHERITED | _COLUMN_KEYS if has_table and not self._request.label_columns else _INHERITED
        return first.model_dump(mode="json", include=keys, exclude_defaults=True) | given

    def _people(self) -> dict[str, str]:
        """The `people` to set, by source."""
        workspace, name, found = self._workspace, self._name, self.found
        source = self._known or Source.model_validate({"kind": found.kind, **self._settings})
        sources = {**self._params.sources, name: source}
        names = tidy_names(entry.subject for entry in (*found.kept, *found.left_out))
        overlap = sharing_ids(workspace, sources, name, found.path, names)
        return people_to_set(workspace, sources, name, overlap, self._request.people, is_new=not self._known)

    def _add_source(self, document: CommentedMap) -> Iterator[str]:
        name, found = self._name, self.found
        declared = {"one_photo_per_person": True} if found.is_anonymous_benchmark else {}
        source = {"kind": found.kind, "format": found.format, **self._settings, **declared}
        if found.kind in FACE_KINDS and self._first:  # A batch's faces are found as its dataset's are.
            locate = self._first.locate
            source["locate"] = block(**{"detector": locate.detector} | locate.model_dump(exclude_defaults=True))
        elif found.kind in FACE_KINDS:
            detector, note = weights.best_detector()
            source["locate"] = block(detector=detector)
            yield from filter(None, [note])
        public_mats: list[str] = []
        if found.kind == "frames":
            mat = Commissioning(self._workspace, found)
            if self._request.to:
                self._refuse_public_people(mat, self._request.to)
            else:
                source |= mat.orientation()
                public_mats = [self._public_source(document, keys) for keys in mat.public_mats()]
            yield from mat.notes
        append_entry(document, "sources", name, block(**source))
        for key, entry in document["datasets"].items():
            if str(key) in self._joined():
                entry["sources"].append(name)
        yield from self._add_datasets(document, public_mats)

    def _joined(self) -> list[str]:
        """The dataset that a batch is added to, and those of its table's other columns, which share its split."""
        if not (asked := self._params.datasets.get(self._request.to or "")):
            return []
        others = {None, *self._settings.get("other_label_columns", ())} - {asked.labels.column}
        return [
            name
            for name, one in self._params.datasets.items()
            if one is asked or (one.sources == asked.sources and one.labels.column in others and not one.ablation)
        ]

    def _add_datasets(self, document: CommentedMap, public_mats: list[str]) -> Iterator[str]:
        request, found, columns = self._request, self.found, self._datasets
        labels = {name: found.labels_in(column) for name, column in columns.items()}
        lists = [problem for own in labels.values() for problem in several_in_one(own).values()]
        if lists and found.format == "sheet":
            raise BedsideError(lists[0])
        for name, ordered in (request.ordering.of(labels) if labels else {}).items():
            experiments = starter_experiments(name, found, request.probe_only)
            if taken := sorted({*experiments} & {*self._params.experiments} | {name} & {*self._params.datasets}):
                raise BedsideError(
                    f"params.yaml already has a dataset or experiment '{taken[0]}'. Choose another name."
                )
            entry = starter_dataset(self._name, found, request.probe_only, public_mats)
            if earlier := next((one for one in self._params.datasets.values() if one.sources == [self._name]), None):
                entry["split"] = earlier.split.model_dump(exclude_defaults=True)  # The user may have changed it.
            if said := {key: value for key, value in {"column": columns[name], "ordered": ordered}.items() if value}:
                entry.insert(1, "labels", said)
            append_entry(document, "datasets", name, entry)
            for key, experiment in experiments.items():
                append_entry(document, "experiments", key, experiment)
            if ordered is None:
                yield (
                    f"{question(name, labels[name])} Without --ordered they are unrelated classes. If they are scores, "
                    f"set `labels: {{ordered: true}}` under datasets.{name} in params.yaml."
                )

    def _public_source(self, document: CommentedMap, keys: dict[str, Any]) -> str:
        """The name of the source that has that public mat. It is added if there is none."""
        for name, source in self._params.sources.items():
            if source.data == keys["data"] and source.public and source.pmd_experiment != 2:
                return name
        name = f"public-{keys['data']}"
        if name in (*self._params.sources, self._name):
            raise BedsideError(f"The name '{name}' is needed for a public mat. Give your source another.")
        append_entry(document, "sources", name, CommentedMap(keys))
        return name

    def _refuse_public_people(self, mat: Commissioning, dataset: str) -> None:
        for name in self._params.datasets[dataset].split.train_only:
            if (source := self._params.sources[name]).data in PUBLIC_MATS and mat.is_from(name, source):
                raise BedsideError(
                    f"These people are in '{name}', which '{dataset}' learns from, so they cannot test it. "
                    f"Remove '{name}' from that dataset in params.yaml, then add again."
                )

    def _refuse_side_effects(self, text: str, changed_sources: set[str]) -> None:
        """An edit through a YAML anchor would reach other entries too."""
        before, after = self._params, validate(YAML(typ="safe").load(text))
        others = [("sources", name) for name in before.sources.keys() - changed_sources]
        others += [("datasets", name) for name in before.datasets.keys() - set(self._joined())]
        for section, name in others:
            if getattr(after, section)[name] != getattr(before, section)[name]:
                raise BedsideError(
                    f"{section}.{name} takes its keys from a YAML anchor. Write them out, then add again."
                )

    def _advice(self) -> Iterator[str]:
        name, settings, found = self._name, self._settings, self.found
        declared = settings.get("public") or settings.get("one_photo_per_person") or found.is_anonymous_benchmark
        if not declared and not all(entry.subject for entry in found.kept):
            yield (
                f"So that nobody is both learned from and tested on, first give sources.{name} a `subject_pattern`, "
                "or `one_photo_per_person: true`."
            )
        if found.subjects == 1 and not (self._request.to or self._known):
            yield "Accuracy is measured on someone whom the model has not seen, so first record a second person."
        if found.labels or self._request.label_columns:
            yield "Next: dvc repro"
            return
        if found.kind != "frames":
            yield f"To label the pictures in a spreadsheet instead: bedside labels export {name} private/{name}.csv"
        yield f"Next, to label them: dvc repro locate@{name} && bedside review {name}"

"""Params of a source: where data comes from and who it shows."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, field_validator, model_validator

from bedside.core.errors import suggest
from bedside.core.settings import Name, Section, Seed
from bedside.faces.settings import Locate
from bedside.media.mats.settings import Head
from bedside.readers.catalog import CATALOG
from bedside.readers.registry import READERS
from bedside.readers.vocabulary import CONSENT_WORDS, consent_meaning

Kind = Literal["photos", "face-crops", "frames", "posture-photos"]
FACE_KINDS = ("photos", "face-crops")
POSTURE_KINDS = ("frames", "posture-photos")
CameraView = Literal["front", "three-quarter", "profile"]
BLANK = "(blank)"


class Declared(TypedDict, total=False):
    """The keywords that say what a source's tables are. Each is the key of a source in params.yaml."""

    consent_columns: Mapping[str, str | Sequence[str]]
    withdrawal_lists: Sequence[str]
    unrelated_tables: Sequence[str]
    unrelated_columns: Sequence[str]


DECLARATIONS = set(Declared.__annotations__)


class Phantom(Section):
    """Simulated people, drawn as ordinary files."""

    subjects: PositiveInt = 40
    samples_per_class: PositiveInt = 2
    levels: int | None = Field(None, ge=2, le=101)
    """Draw faces in so many steps from calm to a full grimace, labelled from 0, instead of three expressions."""
    seed: Seed = 0


Licence = Literal["cc0", "pdm", "by", "by-sa", "by-nc", "by-nc-sa", "by-nd", "by-nc-nd", "other"]
Keyword = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Web(Section):
    commons: list[Keyword] = Field(default_factory=list)
    openverse: list[Keyword] = Field(default_factory=list)
    urls: str | None = None
    """A file in the workspace: an address a line, or a table with url, licence, author and page columns."""
    per_keyword: int = Field(100, ge=1, le=10_000)
    licences: list[Licence] = Field(["cc0", "pdm", "by", "by-sa"], min_length=1)
    """`other` is any other terms, or none stated."""
    contact: str | None = Field(None, pattern=r"^[ -~]{3,200}$")
    """An e-mail address or page, sent in the user agent so that a site's operator can reach you."""
    refresh: int = 0
    """Raise it to search again and to check the files already found."""
    requests_per_second: float = Field(1, gt=0, le=1000)
    """To each host."""
    max_megabytes: float = Field(20, gt=0, le=500)
    timeout_seconds: PositiveFloat = 60
    allow_hosts: list[str] = Field(default_factory=list)
    """Hosts that may be contacted although their address is private."""
    commons_api: str = "https://commons.wikimedia.org/w/api.php"
    openverse_api: str = "https://api.openverse.org/v1/images/"

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.commons or self.openverse or self.urls):
            raise ValueError("nothing to collect. Give keywords under `commons` or `openverse`, or a file in `urls`.")
        if self.commons and not self.contact:
            raise ValueError("Wikimedia asks automated clients for a way to reach their operator. Add `contact`.")
        return self


class Source(Section):
    """With none of `path`, `data`, `web` and `phantom`, its files are where `bedside add` recorded in private/."""

    kind: Kind = "photos"
    format: str = "auto"
    public: bool = False
    """Public data gets ids under a fixed key, may name its path here, and may go without anonymization."""
    path: str | None = None
    data: str | None = None
    """A well-known set, looked for in BEDSIDE_DATA and otherwise downloaded from its publisher."""
    web: Web | None = None
    phantom: Phantom | None = None
    licence: str = "unknown"
    consent: str = "unknown"
    """Recorded on the rows that do not state their own."""
    consent_columns: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    """Columns that give consent, in whichever table, with the values that mean yes."""
    withdrawal_lists: list[str] = Field(default_factory=list)
    """Names or wildcard patterns of lists in which everyone has withdrawn."""
    unrelated_tables: list[str] = Field(default_factory=list)
    """Those of tables and lists that name people or files, and are not about consent."""
    unrelated_columns: list[str] = Field(default_factory=list)
    """Those of columns that look like a yes or a no, and are not about consent."""
    people: Name | None = None
    """Whose subject ids these are. Sources with the same word mean the same person by the same id."""
    subject_pattern: str | None = None
    """A regular expression that finds the person's id in a file's relative path: its first group, or all of it."""
    one_photo_per_person: bool = False
    """Declares that samples without a subject id all show different people."""
    label_column: str | None = None
    """The column of its table that holds the label, if that has no usual name such as `label`."""
    other_label_columns: list[str] = Field(default_factory=list)
    """Further labels of the same samples. A dataset picks one with `labels.column`."""
    attributes: list[str] = Field(default_factory=list)
    """Columns of a table to report results by, beyond age, sex, gender, ethnicity, skin_tone and view."""
    encoding: str = "utf-8"
    """Of text tables, and of names in a zip file that does not state its own."""
    views: list[CameraView] = Field(["front", "three-quarter", "profile"], min_length=1)
    """Of the London set."""
    split_votes: bool = False
    """Of FER+: keep the training faces whose votes have no majority. Models learn from the votes themselves."""
    frames_per_second: float = Field(1, gt=0, le=120)
    """Pictures taken from each second of a video."""
    grid: tuple[PositiveInt, PositiveInt] | None = None
    """Rows and columns of a pressure mat's sensors."""
    head: Head | None = None
    """Where the head end is in a mat's frames as they are stored. The top, unless the layout is known to differ."""
    mirrored: bool | None = None
    """With the head at the top, the patient's right is on the left of a frame."""
    frame_step: PositiveInt = 1
    """Take every so-many-th frame of a mat recording."""
    pmd_experiment: Literal[1, 2] | None = None
    """Which of the pmd set's two experiments to read; by default the first that is there."""
    locate: Locate = Locate()

    @property
    def label_columns(self) -> list[str]:
        return [*filter(None, [self.label_column]), *self.other_label_columns]

    def declaring(self, declared: Mapping[str, Any]) -> Self:
        """With more declarations about its tables. A column's new values replace its old ones."""
        merged = {
            key: own | declared[key] if isinstance(own := getattr(self, key), dict) else sorted({*own, *declared[key]})
            for key in DECLARATIONS & declared.keys()
        }
        return self.model_copy(update=merged)

    @field_validator("format")
    @classmethod
    def _registered(cls, name: str) -> str:
        if name != "auto" and name not in READERS:
            raise ValueError(f"unknown format '{name}'. {suggest(name, ['auto', *READERS])}")
        return name

    @field_validator("consent", mode="before")
    @classmethod
    def _known_consent(cls, given: Any) -> Any:
        word = ("yes" if given else "no") if isinstance(given, bool) else given
        if consent_meaning(str(word)) is None:
            raise ValueError(
                f"'{word}' is not a known word for consent. Write one of: {', '.join(CONSENT_WORDS)}. "
                "Only sharing, yes and unknown let the photos in."
            )
        return word

    @field_validator("withdrawal_lists", "unrelated_tables", "unrelated_columns", "other_label_columns", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("consent_columns", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        """YAML reads `true` and `1` as other things than the cells that they stand for."""
        if not isinstance(given, Mapping):
            return given
        listed = {name: yes if isinstance(yes, list | tuple) else [yes] for name, yes in given.items()}
        if any(value is None or not str(value).strip() for yes in listed.values() for value in yes):
            raise ValueError(f"give the values that mean yes. For an empty cell, write {BLANK}.")
        return {name: list(map(str, yes)) for name, yes in listed.items()}

    @field_validator("data")
    @classmethod
    def _catalogued(cls, name: str | None) -> str | None:
        if name is not None and name not in CATALOG:
            raise ValueError(f"unknown data '{name}'. {suggest(name, CATALOG)} For your own, use `bedside add`.")
        return name

    @field_validator("subject_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression ({error}). Fix it, and put it in single quotes.") from None
        return pattern

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"unknown encoding '{name}'. Try utf-8, utf-16, cp1252 or gbk.") from None
        return name

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        given = [key for key in ("path", "data", "web", "phantom") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` both say where the data is. Keep one.")
        if self.phantom and self.phantom.levels and self.kind == "frames":
            raise ValueError("`phantom.levels` grades a face's grimace, and these are mat frames. Remove it.")
        if self.path is not None and not self.public:
            raise ValueError(
                "params.yaml goes to git, so `path` is only for sources with `public: true`. "
                "Remove it, then run `bedside add NAME PATH`, which keeps the path in private/."
            )
        return self

"""Params of a source that is searched for on the web."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from bedside.core.settings import Section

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

"""Options of a timeline."""

from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import Field

from bedside.core.settings import Section
from bedside.media.times import Order, Unit


class TimelineOptions(Section):
    start: str | None = None
    """When the first frame was taken, for a recording that does not say."""
    rate: float | None = Field(None, gt=0, le=1000)
    """Frames a second, for a recording that has no times."""
    ignore_times: bool = False
    """Go by `start` and `rate` though the recording has times, because its clock was wrong."""
    time_unit: Unit | None = None
    """Of times that are plain numbers, where their heading does not say."""
    date_order: Order | None = None
    """Of dates such as 03/04/2026."""
    timezone: ZoneInfo | None = None
    """The ward's. Times that state no offset are read in it, and all are shown in it."""
    consecutive: bool = False
    """Files that do not say when they began follow each other with no gap, in the order of their names."""
    turn_every: float = Field(120, gt=0)
    """Minutes in one position after which a turn is overdue."""
    relief: float = Field(15, ge=0)
    """Minutes off a side, or out of bed, that restart its clock."""
    shortest: float | None = Field(None, ge=0, le=3600)
    """Seconds that a state must last to be an episode: by default 60 for postures and 5 for expressions."""
    all_classes: bool = False
    """Keep the model's finer postures apart, instead of merging them into supine, left and right."""
    title: str | None = None
    """The page's heading."""
    patient: Path | None = None
    as_is: bool = False

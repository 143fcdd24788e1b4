"""Opaque ids: keyed hashes of names and contents."""

import hmac
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from bedside.readers.settings import Source
from bedside.readers.vocabulary import tidy

SHARED = "shared"
"""As a source's `people`, it gives the ids that no word gives, and says that they are shared on purpose."""
# What copying leaves at the ends of a cell: zero-width characters and marks of direction.
_STRAY = ("", *"\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u202d\u2060\ufeff")


@dataclass(frozen=True)
class Ids:
    key: bytes

    def sample(self, source: str, file: str, part: int | None = None) -> str:
        return self.of("sample", source, file, part)[:20]

    def subject(self, name: str, people: str | None = None) -> str:
        """It leaves the source out, so that one name is one person in all sources with the same `people`."""
        return self.of("subject", *filter(None, [namespace(people)]), tidy(name))[:16]

    def clip(self, source: str, name: str) -> str:
        return self.of("clip", source, name)[:16]

    def content(self, sha256: str) -> str:
        """Keyed, so that holding a patient's photo does not let anyone find its row."""
        return self.of("content", sha256)[:32]

    def of(self, *words: object) -> str:
        return hmac.digest(self.key, "\0".join(map(str, words)).encode(errors="surrogateescape"), "sha256").hex()


PUBLIC_IDS = Ids(b"bedside public data")


@lru_cache(maxsize=4096)
def possible_subjects(ids: Ids, name: str, people: str | None = None) -> frozenset[str]:
    """The name's id, and those that were stored for it while invisible characters still counted."""
    written = " ".join(unicodedata.normalize("NFKC", name).lower().split())
    spellings = {written, *(f"{before}{tidy(name)}{after}" for before, after in product(_STRAY, _STRAY))}
    return frozenset(ids.of("subject", *filter(None, [namespace(people)]), one)[:16] for one in spellings)


def namespace(people: str | None) -> str | None:
    return None if people is None or people.lower() == SHARED else people.lower()


def has_fixed_key(source: Source) -> bool:
    """Public and simulated data do, so that any clone reproduces their ids."""
    return bool(source.public or source.phantom)

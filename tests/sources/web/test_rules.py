"""The rules by themselves. Nothing here opens a connection."""

import socket
import time
from email.utils import formatdate

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bedside.access.consent.licences import licence_code
from bedside.privacy.gate import may_share
from bedside.sources.web.client import Refused, checked_addresses, opts_out, retry_after

PUBLIC = "93.184.215.14"


def resolving_to(monkeypatch, *addresses):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (one, 0)) for one in addresses])


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "192.168.0.9", "169.254.7.7", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "fd00::1", "fe80::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"),
    ],
)
def test_one_private_address_among_a_names_answers_refuses_it(monkeypatch, address):
    resolving_to(monkeypatch, PUBLIC, address)
    with pytest.raises(Refused, match="private address"):
        checked_addresses(httpx.URL("https://images.test/a.jpg"), ["other.test"])


def test_public_addresses_pass(monkeypatch):
    resolving_to(monkeypatch, PUBLIC, "2606:2800::1")
    assert checked_addresses(httpx.URL("https://images.test/a.jpg"), []) == [PUBLIC, "2606:2800::1"]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["NOAI"], True),
        (["nofollow", "Bedside: none"], True),
        (["otherbot: nofollow, noindex"], False),
        (["otherbot: noindex", "noimageai"], True),
        (["max-image-preview: none"], False),
        (["unavailable_after: Fri, 25 Jun 2100 15:00:00 GMT, noai"], True),
    ],
)
def test_opt_outs(headers, expected):
    assert opts_out(headers) is expected


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert [retry_after(header) for header in ("7", formatdate(1030, usegmt=True), "soon", "")] == [7, 30, 0, 0]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("CC BY-SA 3.0 de", "by-sa"),
        ("cc-by-4.0", "by"),
        ("CC BY-NC-ND 2.0", "by-nc-nd"),
        ("CC BY-ND-NC 1.0", "other"),
        ("CC0 1.0", "cc0"),
        ("Public domain", "pdm"),
        ("PDM 1.0", "pdm"),
        ("GFDL 1.2", "other"),
        ("by permission", "other"),
    ],
)
def test_licence_names(name, code):
    assert licence_code(name) == code


@pytest.mark.parametrize(
    ("name", "code", "is_shared"),
    [
        ("CC0 1.0 Universal", "cc0", True),
        ("CC0 1.0 Universal (CC0 1.0) Public Domain Dedication", "cc0", True),
        ("Creative Commons Zero v1.0 Universal", "cc0", True),
        ("https://creativecommons.org/publicdomain/zero/1.0/", "cc0", True),
        ("http://creativecommons.org/publicdomain/mark/1.0", "pdm", True),
        ("Public Domain Mark 1.0", "pdm", True),
        ("PD-old-70", "pdm", True),
        ("Creative Commons Attribution 4.0 International", "by", True),
        ("Creative Commons Attribution 4.0 International License (CC BY 4.0)", "by", True),
        ("Attribution-NonCommercial-ShareAlike 3.0 Unported", "by-nc-sa", True),
        ("https://creativecommons.org/licenses/by-sa/3.0/de/deed.en", "by-sa", True),
        ("CC BY 3.0 IGO", "by", True),
        ("ODC-By 1.0", "other", True),
        ("ODbL", "other", True),
        ("Creative Commons Attribution-NoDerivatives 4.0", "by-nd", False),
        ("creativecommons.org/licenses/by-nc-nd/4.0/legalcode", "by-nc-nd", False),
        *(
            (name, "other", False)
            for name in (
                *("not CC0", "public domain?", "CC0 except the faces", "CC BY 3.0 ND", "CC BY 4.0 (no sharing)"),
                *("CC BY 4.0 (CC BY-ND 4.0)", "Creative Commons", "https://example.org/licenses/by/4.0", ""),
            )
        ),
    ],
)
def test_collection_and_release_read_a_licence_alike(name, code, is_shared):
    assert (licence_code(name), may_share(name, None)) == (code, is_shared)


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.sampled_from(["CC", "BY", "NC", "SA", "3.0", "4.0", "CC0", "de"]), max_size=4), st.integers(0, 4))
def test_no_derivatives_is_never_shared(words, place):
    assert not may_share(" ".join([*words[:place], "ND", *words[place:]]), None)

"""HTTP that is polite to hosts, bounded in time and size, and never reaches into the local network."""

import ipaddress
import re
import socket
import threading
import time
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import NamedTuple

import httpx
from protego import Protego

from bedside.readers.settings import Web

AGENT = "Bedside"
_ATTEMPTS = 3
_MAX_FAILURES_IN_A_ROW = 5
_MAX_REDIRECTS = 5
_MAX_WAIT_SECONDS = 120
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_OPT_OUTS = {"noai", "noimageai", "noindex", "noimageindex", "none"}
# Directives that take a value after a colon, which would otherwise read as a robot's name.
_VALUED = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


class Refused(Exception):
    """An address gave nothing usable. The text is its row's reason."""


class Disallowed(Refused):
    """By a limit in the params, which the user may lift."""


class NotFound(Refused):
    """The host says that it has no such file, or that the address is wrong."""


class Unavailable(Refused):
    """It may work later."""


class Busy(Unavailable):
    """The host has asked us to come back later."""


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


@dataclass
class _Host:
    gap_seconds: float
    transport: httpx.HTTPTransport
    """One for each host, because requests name an IP address, and a connection is verified for one name."""
    free_at: float = 0
    failures_in_a_row: int = 0
    is_busy: bool = False
    turn: threading.Lock = field(default_factory=threading.Lock)
    robots_turn: threading.Lock = field(default_factory=threading.Lock)
    robots: dict[tuple[str, int | None], Protego | Refused] = field(default_factory=dict)


class Client:
    """Threads may share it. A host gets one request at a time."""

    def __init__(self, web: Web) -> None:
        self._web = web
        self._hosts: dict[str, _Host] = {}
        self._stopped = threading.Event()
        self._tls = httpx.create_ssl_context()
        contact = f"; {web.contact}" if web.contact else ""
        self._agent = f"{AGENT}/{version('bedside')} (bot that collects images to train models{contact})"

    def stop(self) -> None:
        """End every wait at once."""
        self._stopped.set()

    def close(self) -> None:
        for host in self._hosts.values():
            host.transport.close()

    def slow_down(self, url: httpx.URL, gap_seconds: float) -> None:
        host = self._host(url)
        host.gap_seconds = max(host.gap_seconds, gap_seconds)

    def crawl(self, url: httpx.URL) -> Reply:
        """A file that its site lets robots take. Raises `Refused`."""
        reply = self.get(url, as_crawler=True)
        if reply.status in (404, 410):
            raise NotFound("not found")
        if reply.status != 200:
            raise (NotFound if reply.status == 400 else Refused)(f"HTTP {reply.status}")
        return reply

    def get(self, url: httpx.URL, *, as_crawler: bool = False) -> Reply:
        """A service's API is governed by its terms and not by robots.txt, so it is not asked `as_crawler`."""
        for _ in range(1 + _MAX_REDIRECTS):
            if as_crawler and not self._robots(url).can_fetch(str(url), AGENT):
                raise Refused("robots.txt disallows it")
            reply = self._persist(url)
            if as_crawler and opts_out(reply.headers.get_list("x-robots-tag")):
                raise Refused("opted out by X-Robots-Tag")
            if reply.status not in (301, 302, 303, 307, 308):
                return reply
            url = web_address(reply.headers.get("location", ""), url)
        raise Refused("too many redirects")

    def _robots(self, url: httpx.URL) -> Protego:
        """As RFC 9309 has it: a missing file allows everything, and an unreachable one nothing."""
        host, origin = self._host(url), (url.scheme, url.port)
        with host.robots_turn:
            if origin not in host.robots:
                try:
                    reply = self.get(url.join("/robots.txt"))
                    rules = Protego.parse(reply.body.decode("utf-8-sig", "replace") if reply.status == 200 else "")
                    self.slow_down(url, delay := rules.crawl_delay(AGENT) or 0)
                    host.free_at = max(host.free_at, time.monotonic() + delay)
                    host.robots[origin] = rules
                except Refused as refusal:
                    host.robots[origin] = refusal
        if isinstance(known := host.robots[origin], Refused):
            raise type(known)(str(known))
        return known

    def _persist(self, url: httpx.URL) -> Reply:
        host = self._host(url)
        with host.turn:
            if host.failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
                raise (Busy if host.is_busy else Unavailable)("host keeps failing")
            for attempt in range(_ATTEMPTS):
                wait = host.free_at - time.monotonic()
                if wait > _MAX_WAIT_SECONDS or self._stopped.wait(max(0, wait)):
                    raise Busy("host asks for a long wait")
                host.free_at = time.monotonic() + host.gap_seconds
                try:
                    reply = self._send(host, url)
                except Unavailable as error:
                    failure, pause = error, 0.0
                else:
                    # MediaWiki answers 200 when its database lags.
                    lagging = reply.headers.get("mediawiki-api-error") in ("maxlag", "ratelimited")
                    if reply.status not in (408, 429) and reply.status < 500 and not lagging:
                        host.failures_in_a_row = 0
                        return reply
                    busy = lagging or reply.status == 429
                    failure = Busy("host is busy") if busy else Unavailable(f"HTTP {reply.status}")
                    pause = retry_after(reply.headers.get("retry-after", ""))
                host.free_at = time.monotonic() + max(pause, host.gap_seconds * 2 ** (attempt + 1))
            host.failures_in_a_row += 1
            host.is_busy = isinstance(failure, Busy)
        raise failure

    def _send(self, host: _Host, url: httpx.URL) -> Reply:
        timeout = httpx.Timeout(self._web.timeout_seconds, connect=min(10, self._web.timeout_seconds))
        headers = {"Host": url.netloc.decode(), "User-Agent": self._agent, "Accept": "*/*", "Accept-Encoding": "gzip"}
        settings = {"sni_hostname": url.raw_host.decode(), "timeout": timeout.as_dict()}
        try:
            for address in checked_addresses(url, self._web.allow_hosts):
                request = httpx.Request("GET", url.copy_with(host=address), headers=headers, extensions=settings)
                deadline = time.monotonic() + self._web.timeout_seconds
                with (
                    suppress(httpx.ConnectError, httpx.ConnectTimeout),
                    closing(host.transport.handle_request(request)) as response,
                ):
                    return Reply(response.status_code, response.headers, self._body(response, deadline))
        except httpx.TimeoutException:
            raise Unavailable("timed out") from None
        except httpx.HTTPError:
            raise Unavailable("download was cut short") from None
        raise Unavailable("cannot connect")

    def _body(self, response: httpx.Response, deadline: float) -> bytes:
        limit, body = self._web.max_megabytes * 10**6, bytearray()
        too_large = Disallowed(f"larger than {self._web.max_megabytes:g} MB")
        if int(response.headers.get("content-length", 0)) > limit:
            raise too_large
        # Other and stacked compressions can expand one chunk past any limit.
        if response.headers.get("content-encoding", "gzip").lower() not in ("gzip", "identity", ""):
            raise Refused("unexpected compression")
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > limit:
                raise too_large
            if time.monotonic() > deadline or self._stopped.is_set():
                raise Unavailable("timed out")
        return bytes(body)

    def _host(self, url: httpx.URL) -> _Host:
        new = _Host(1 / self._web.requests_per_second, httpx.HTTPTransport(verify=self._tls))
        return self._hosts.setdefault(url.raw_host.decode(), new)


def web_address(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text)
    except (httpx.InvalidURL, ValueError):
        raise Refused("not a web address") from None
    if url.scheme not in ("http", "https") or not url.raw_host or not 0 <= (url.port or 0) < 2**16:
        raise Refused("not a web address")
    return url


def checked_addresses(url: httpx.URL, allowed_hosts: Collection[str]) -> list[str]:
    """The IP addresses to connect to. Using these, and not the name, stops a second look-up from giving others."""
    host = url.raw_host.decode()
    try:
        found = [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise Unavailable("host not found") from None
    allowed = {name.lower() for name in allowed_hosts}
    if allowed.isdisjoint({host, url.netloc.decode()}) and not all(map(is_public, found)):
        raise Disallowed("private address, not in allow_hosts")
    return list(dict.fromkeys(found))


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


def opts_out(headers: list[str]) -> bool:
    """Whether X-Robots-Tag headers tell all robots, or this one, to leave a file alone."""
    for header in headers:
        applies = True
        for directive in header.lower().split(","):
            robot, colon, rest = (word.strip() for word in directive.partition(":"))
            if colon and robot not in _VALUED and re.fullmatch(r"[\w*-]+", robot):
                applies, directive = robot in ("*", AGENT.lower()), rest
            if applies and robot not in _VALUED and not _OPT_OUTS.isdisjoint(directive.split()):
                return True
    return False


def retry_after(header: str) -> float:
    """Seconds from now. The header holds either those or a date."""
    with suppress(ValueError):
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    return 0

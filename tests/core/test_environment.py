import os

import httpx
import pytest

from bedside.core.environment import bypass_proxy_on_loopback
from support.web import serve


@pytest.mark.parametrize(
    ("variable", "exceptions", "expected"),
    [
        ("http_proxy", {}, "127.0.0.1,localhost,::1"),
        ("ALL_PROXY", {"NO_PROXY": ".lab.test, localhost"}, ".lab.test,localhost,127.0.0.1,::1"),
        ("HTTP_PROXY", {"no_proxy": "*"}, "*"),
    ],
)
def test_loopback_calls_skip_the_proxy_and_the_users_exceptions_stay(variable, exceptions, expected):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    with serve() as proxy, serve() as server:
        os.environ.update({variable: proxy.url, **exceptions})
        bypass_proxy_on_loopback()
        httpx.get(server.url)
    assert (len(proxy.log), len(server.log), os.environ["no_proxy"]) == (0, 1, expected)

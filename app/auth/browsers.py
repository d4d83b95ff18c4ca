"""With no keys, what keeps a web page in someone's browser from driving the server."""

import re
from functools import lru_cache

from app.base.errors import ServiceError
from app.base.settings import Settings

# Addresses, and names that no public DNS can point here.
_PRIVATE_HOST = re.compile(r"[\d.]+|\[[\da-f:.]+\]|[\w-]*|.+\.(localhost|local|internal|svc)")


class BrowserGuard:
    def __init__(self, settings: Settings) -> None:
        self._allowed = {host.lower() for host in settings.allowed_hosts}
        self._on_loopback = settings.on_loopback

    def check(self, headers: dict[bytes, bytes]) -> None:
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        # A page can point its own name at this machine, and is then of the same origin. No browser omits its language.
        if self._on_loopback or origin or b"accept-language" in headers:
            name = _name(host)
            if name not in self._allowed and not _PRIVATE_HOST.fullmatch(name):
                raise _refusal("host_not_allowed", "to a host name that it does not know")
        if origin is None:
            foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        else:
            place = origin.partition(b"://")[2]
            foreign = not place or (place != host and _name(place) not in self._allowed)
        if foreign:
            raise _refusal("cross_site_request", "from another site's page")


@lru_cache(maxsize=64)
def _name(host: bytes) -> str:
    return re.sub(r":\d*$", "", host.decode("latin-1").lower())


def _refusal(code: str, which: str) -> ServiceError:
    detail = (
        f"With MELONSERVE_AUTH=off the server refuses requests {which}. "
        "If the name is your gateway's, add it to MELONSERVE_ALLOWED_HOSTS."
    )
    return ServiceError(403, code, detail)

"""Requests to the server, and which of them are repeated."""

import ipaddress
import json
import os
import random
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import IO, Any, Self
from urllib.parse import quote

import httpx

from melonserve_client.cells import plain
from melonserve_client.errors import (
    InvalidInputError,
    MelonserveError,
    UnavailableError,
    error_of,
    not_ours,
    outcome_unknown,
)

DEFAULT_URL = "http://127.0.0.1:8000"
JSON = {"Content-Type": "application/json"}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60.0


def server_url(url: str | None = None) -> httpx.URL:
    try:
        parsed = httpx.URL(url or os.environ.get("MELONSERVE_URL") or DEFAULT_URL)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed
    except httpx.InvalidURL:
        pass
    raise InvalidInputError("invalid_url", f"The server's URL cannot be read. Write it like {DEFAULT_URL}.")


def is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"


def path(*segments: object) -> str:
    """A name such as `..` or `a/versions/1` would address something else."""
    for segment in map(str, segments):
        if segment in ("", ".", "..") or "/" in segment:
            raise InvalidInputError("invalid_name", f"{segment!r} is not a name. Use letters, digits, _, . and -.")
    return "/v1/" + "/".join(quote(str(segment), safe="", errors="replace") for segment in segments)


def stated(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


class Transport:
    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 600, retries: int = 3, **http: Any
    ) -> None:
        """The defaults are MELONSERVE_URL and MELONSERVE_API_KEY. Other options go to `httpx.Client`."""
        base, key = server_url(url), (api_key or os.environ.get("MELONSERVE_API_KEY", "")).strip()
        if not key.isprintable():
            raise InvalidInputError("invalid_key", "The key holds a line break or a control character. Copy it anew.")
        self.url, self._retries = str(base.copy_with(userinfo=b"")).rstrip("/"), retries
        if is_loopback(base) and base.scheme == "http":
            # A proxy from the environment must not see a key that is meant for this machine. And with no certificate
            # to check, a context that trusts nobody spares the time that loading the authorities takes.
            http = {"trust_env": False, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), **http}
        self._http = httpx.Client(base_url=base, timeout=httpx.Timeout(timeout, connect=min(timeout, 10)), **http)
        if key:
            self._http.headers.update({b"Authorization": f"Bearer {key}".encode()})

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _get(self, place: str, **query: Any) -> Any:
        return parsed(self._send("GET", place, query))

    def _items(self, place: str, **query: Any) -> Iterator[Any]:
        while True:
            page = self._get(place, **query)
            yield from page["items"]
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    def _call(
        self, method: str, place: str, body: object, headers: Mapping[str, str] = {}, repeatable: bool = True
    ) -> Any:
        content = json.dumps(body, default=_jsonable).encode()
        return parsed(self._send(method, place, {}, content, {**JSON, **headers}, repeatable))

    def _send(
        self,
        method: str,
        place: str,
        query: Mapping[str, Any] = {},
        content: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] = {},
        repeatable: bool = True,
        sink: IO[bytes] | None = None,
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if the server cannot have acted on it."""
        attempt, may_have_acted = 0, False
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        while True:
            pause = min(_FIRST_PAUSE * 2**attempt, 10) * random.uniform(0.75, 1.25)
            request = self._http.build_request(method, place, params=stated(query), content=content, headers=encoded)
            try:
                response = self._exchange(request, sink)
            except httpx.RequestError as failure:
                may_have_acted |= not isinstance(failure, _NEVER_SENT)
                error = self._unreachable(failure)
            else:
                if response.is_success or (response.status_code == 404 and method == "DELETE" and may_have_acted):
                    return response
                if not isinstance(error := error_of(response), UnavailableError):
                    raise error
                may_have_acted |= response.status_code != 429
                pause = max(pause, _asked_pause(response))
            if may_have_acted and not repeatable:
                raise outcome_unknown(f"{method} {place}", error) from error
            if attempt >= self._retries or pause > _LONGEST_PAUSE:
                raise error
            time.sleep(pause)
            attempt += 1

    def _exchange(self, request: httpx.Request, sink: IO[bytes] | None) -> httpx.Response:
        response = self._http.send(request, stream=True)
        try:
            if sink and response.is_success:
                sink.seek(0)
                sink.truncate()
                sink.writelines(response.iter_bytes())
            else:
                response.read()
        finally:
            response.close()
        return response

    def _unreachable(self, failure: httpx.RequestError) -> MelonserveError:
        reason = str(failure).rstrip(".") or type(failure).__name__
        error = UnavailableError("unreachable", f"No answer from {self.url} ({reason}). Is the server running there?")
        error.__cause__ = failure
        return error


def parsed(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise MelonserveError("unexpected_answer", not_ours(response)) from None


def _jsonable(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else plain(value)


def _asked_pause(response: httpx.Response) -> float:
    """Retry-After holds seconds or a date."""
    asked = response.headers.get("retry-after", "0")
    try:
        return float(asked) if asked.isdigit() else parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError:
        return 0

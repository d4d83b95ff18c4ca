"""Predictions that are answered as they are read, among requests that are not."""

import http.client
import json
import socket

from tests.support.data import ROW, mixed
from tests.support.server import KEY


class Unclosed:
    """Lets several responses be read from one connection."""

    def __init__(self, connection):
        self._file = connection.makefile("rb")

    def makefile(self, mode):
        return self

    def close(self):
        pass

    def __getattr__(self, name):
        return getattr(self._file, name)


def test_pipelined_and_divided_requests_are_answered_in_order_and_counted_once(api, name):
    api.train(name, mixed())
    api.predict(name, [ROW])
    predict = f"POST /v1/models/{name}/predict"
    plan = [
        (predict, [ROW], KEY, 200),
        (f"GET /v1/models/{name}", None, KEY, 200),
        (predict, [ROW] * 2, KEY, 200),
        (predict, [{}], KEY, 422),
        (predict, [ROW], "wrong", 401),
        (predict, [ROW] * 3, KEY, 200),
    ]
    requests = []
    for number, (line, rows, key, _) in enumerate(plan):
        body = json.dumps({"rows": rows}) if rows else ""
        headers = f"Host: a\r\nAuthorization: Bearer {key}\r\nX-Request-Id: {number}\r\nContent-Length: {len(body)}"
        requests.append(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())

    def check(reader, number):
        response = http.client.HTTPResponse(reader)
        response.begin()
        answer, (_, rows, _, status) = json.loads(response.read()), plan[number]
        assert (response.status, response.headers["X-Request-Id"]) == (status, str(number))
        assert status != 200 or len(answer.get("predictions", [])) == len(rows or [])

    with socket.create_connection(("127.0.0.1", api.base_url.port), 60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader = Unclosed(connection)
        connection.sendall(b"".join(requests))
        for number in range(len(plan)):
            check(reader, number)
        for number, request in enumerate(requests):
            for start in range(0, len(request), 7):
                connection.sendall(request[start : start + 7])
            check(reader, number)
    assert api.metric("predictions_total", model=name) == 7

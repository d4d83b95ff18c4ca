"""Talking to a server over a bare socket, as the clients do that httpx cannot imitate."""

import http.client
import json
import socket

from tests.support.server import KEY


class Wire:
    def __init__(self, api):
        self.socket = socket.create_connection(("127.0.0.1", api.base_url.port), 90)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)
        return self

    def response(self):
        """With its head read, and its body not yet."""
        response = http.client.HTTPResponse(_Unclosed(self._file))
        response.begin()
        return response

    def answer(self):
        response = self.response()
        return response.status, json.loads(response.read())

    def has_ended(self):
        """Waits for the server to close the connection or to send something."""
        try:
            return not self._file.read(1)
        except ConnectionResetError:
            return True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()
        self.socket.close()


class _Unclosed:
    """Lets several responses be read from one connection."""

    def __init__(self, file):
        self._file = file

    def makefile(self, mode):
        return self

    def close(self):
        pass

    def __getattr__(self, name):
        return getattr(self._file, name)


def request(line, body=b"", key=KEY, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    length = {} if "transfer_encoding" in headers else {"content_length": len(body)}
    named = {"host": "a", "authorization": f"Bearer {key}", **length, **headers}
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in named.items())
    return f"{line} HTTP/1.1\r\n{head}\r\n".encode() + body

import httpx
import pytest

from melonserve_client import Client
from tests.support.data import mixed
from tests.support.server import KEY


class Network(httpx.HTTPTransport):
    """The real way to the server, on which a test can watch requests and make things go wrong."""

    def __init__(self):
        super().__init__()
        self.requests, self._mishaps = [], []

    def on(self, ending, mishap, times=1):
        """`mishap` gets a function that delivers the request, and returns the response."""
        self._mishaps += [(ending, mishap)] * times

    def sent(self, ending):
        return [request for request in self.requests if _line(request).endswith(ending)]

    def handle_request(self, request):
        self.requests.append(request)
        deliver = super().handle_request
        for planned in self._mishaps:
            if _line(request).endswith(planned[0]):
                self._mishaps.remove(planned)
                return planned[1](lambda: deliver(request))
        return deliver(request)


def _line(request):
    return f"{request.method} {request.url.path}"


@pytest.fixture(scope="session")
def url(api):
    return str(api.base_url)


@pytest.fixture
def network():
    return Network()


@pytest.fixture
def client(url, network):
    with Client(url, KEY, transport=network) as connected:
        yield connected


@pytest.fixture
def versions(api, name):
    """Trains that many versions of the test's model, each with other answers."""

    def train(count):
        for number in range(count):
            api.train(name, mixed(seed=number), evaluation={"method": "none"})

    return train

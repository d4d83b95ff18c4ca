"""The client, put together from its topics."""

from melonserve_client.keys import Keys
from melonserve_client.monitoring import Monitoring
from melonserve_client.prediction import Predicting
from melonserve_client.retraining import Retraining


class Client(Retraining, Predicting, Monitoring, Keys):
    """A connection to one server, which threads may share. Close it, or use it in a `with` block."""

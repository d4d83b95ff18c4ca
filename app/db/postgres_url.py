"""From a PostgreSQL URL to libpq's parameters, which every connection of every process is then made from.

libpq's own parser refuses a password with a space or a slash in it, and quotes the URL in its errors.
"""

import re
from urllib.parse import unquote

from app.base.errors import StartError

_HOST = r"(?:\[[^\]@]+\]|[^\[\]:,/?@]*)(?::\d*)?"
_HOSTS = rf"{_HOST}(?:,{_HOST})*"
_URL = re.compile(
    rf"""
    [\w+]+://
    (?:
        (?P<user>[^:/?]*)
        # After an @ of its own, a / or a ? could as well be the end of the host.
        (?::(?P<password>[^@]*(?:@[^/?]*)?))?
        @
    )??
    (?P<hosts>{_HOSTS})
    (?:/(?P<dbname>[^?@]*))?
    (?:\?(?P<query>\w+=.*)?)?
    """,
    re.VERBOSE | re.DOTALL,
)
# It quotes nothing, since any part of a URL that was misread may be the password.
_REFUSAL = (
    "MELONSERVE_DATABASE_URL must be like postgresql://user:password@host:5432,other:5432/name?sslmode=require, "
    "with only libpq's parameters after the ?. In a name or a password, write @ as %40 and % as %25."
)


def connection_parameters(url: str) -> dict[str, str]:
    # They come with an extra, which an installation on SQLite may lack.
    from psycopg import ProgrammingError
    from psycopg.conninfo import make_conninfo

    if not (parts := _URL.fullmatch(url)):
        raise StartError(_REFUSAL)
    parameters = {name: unquote(parts[name] or "") for name in ("user", "password", "dbname")}
    parameters |= _hosts_and_ports(parts["hosts"]) | _from_query(parts["query"] or "")
    parameters = {name: value for name, value in parameters.items() if value}
    try:
        make_conninfo("", **parameters)
    except (ProgrammingError, TypeError, UnicodeError):
        raise StartError(_REFUSAL) from None
    return parameters


def public_name(parameters: dict[str, str]) -> str:
    """The database as logs and messages name it."""
    user = f"{parameters['user']}@" if "user" in parameters else ""
    hosts, ports = parameters.get("host", "").split(","), parameters.get("port", "").split(",")
    # One port stands for all the hosts.
    places = zip(hosts, ports * len(hosts), strict=False)
    addresses = ",".join(f"{host}:{port}" if port else host for host, port in places)
    return f"postgresql://{user}{addresses}/{parameters.get('dbname', '')}"


def _from_query(query: str) -> dict[str, str]:
    pairs = [(name, unquote(value)) for name, _, value in (pair.partition("=") for pair in query.split("&") if pair)]
    # SQLAlchemy writes several hosts as host=one:5432&host=other:5432.
    hosts = ",".join(value for name, value in pairs if name == "host")
    return dict(pairs) | (_hosts_and_ports(hosts) if re.fullmatch(_HOSTS, hosts) else {})


def _hosts_and_ports(addresses: str) -> dict[str, str]:
    hosts, ports = [], []
    for address in addresses.split(","):
        host, port = address.rsplit(":", 1) if re.search(r":\d*$", address) else (address, "")
        hosts.append(unquote(host.strip("[]")))
        ports.append(port)
    return {name: ",".join(values) for name, values in (("host", hosts), ("port", ports)) if any(values)}

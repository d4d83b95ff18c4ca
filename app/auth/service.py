"""Who is calling."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from app.errors import ServiceError, StartError
from app.settings import Settings

ADMIN = "admin"


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "admin.key"


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._admin_key = _admin_key(settings).encode() if settings.auth == "on" else None

    def identify(self, authorization: bytes) -> str:
        """The name of the caller who sent this Authorization header."""
        if self._admin_key is None:
            return ADMIN
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise ServiceError(
                401,
                "missing_key",
                "Send the header 'Authorization: Bearer KEY'. The admin key is MELONSERVE_ADMIN_KEY, "
                "or else is in the file admin.key in the server's data folder.",
            )
        if not hmac.compare_digest(key.strip(), self._admin_key):
            raise ServiceError(
                401, "invalid_key", "The key is not valid here. Check it against the server's admin key."
            )
        return ADMIN


def _admin_key(settings: Settings) -> str:
    path = key_file(settings)
    if settings.admin_key is None and not path.exists():
        _create(path)
    key = (settings.admin_key.get_secret_value() if settings.admin_key else path.read_text()).strip()
    if not key:
        raise StartError(f"The admin key is blank. Set MELONSERVE_ADMIN_KEY, or unset it and delete {path}.")
    return key


def _create(path: Path) -> None:
    """Linking a finished file makes servers that start together agree on one whole key. Its mode is 0600."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(f"ms_{secrets.token_urlsafe(32)}\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)

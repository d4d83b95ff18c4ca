"""Keys."""

from melonserve_client.results import Key, NewKey, Scope
from melonserve_client.transport import Transport, path


class Keys(Transport):
    def create_key(self, name: str, scope: Scope = "predict", *, models: list[str] | None = None) -> NewKey:
        """Its secret, `key`, is shown only this once."""
        request = {"name": name, "scope": scope, "models": models}
        return NewKey(self._call("POST", path("keys"), request, repeatable=False))

    def api_keys(self) -> list[Key]:
        return list(map(Key, self._items(path("keys"))))

    def revoke_key(self, key_id: str) -> None:
        self._send("DELETE", path("keys", key_id))

"""Aliases. A move whose answer is lost is looked up, never repeated blindly."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from melonserve_client.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    OutcomeUnknownError,
    UnavailableError,
)
from melonserve_client.registry import Registry
from melonserve_client.results import Alias, Move
from melonserve_client.shapes import Canary, Ref
from melonserve_client.transport import path

_STATE = ("version", "canary", "shadow")


class Rollouts(Registry):
    def alias(self, model: str, alias: str = "production") -> Alias:
        return Alias(self._get(_of(model, alias)))

    def history(self, model: str, alias: str = "production") -> list[Move]:
        """The alias's moves, newest first."""
        return list(map(Move, self._items(_of(model, alias, "history"))))

    def promote(
        self,
        model: str,
        version: Ref = "latest",
        *,
        alias: str = "production",
        canary: float | None = None,
        shadow: bool = False,
        force: bool = False,
        expected_version: int | None = None,
    ) -> Alias:
        """Point an alias at a version. With a `canary` share or as a `shadow`, it joins the serving version instead."""
        if canary is not None and shadow:
            raise InvalidInputError("invalid_request", "A version is either a canary or a shadow. Choose one.")
        number, before = self._number(model, version), None
        state: dict[str, Any] = {"version": number, "canary": None, "shadow": None}
        if canary is None and not shadow:
            with suppress(NotFoundError):
                before = self.alias(model, alias)
        else:
            before = self.alias(model, alias)
            # Another version's trial of the other kind goes on.
            state["version"], expected_version = before.version, expected_version or before.version
            state["canary"] = before.canary if before.canary and before.canary["version"] != number else None
            state["shadow"] = before.shadow if before.shadow != number else None
            state |= {"shadow": number} if canary is None else {"canary": Canary(version=number, share=canary)}
        request = state | {"force": force, "expected_version": expected_version}
        return self._move("PUT", model, alias, request, before, lambda now: _state(now) == state)

    def rollback(self, model: str, *, alias: str = "production", expected_version: int | None = None) -> Alias:
        """One step back, and never two: it ends a canary or a shadow, or else returns to the version before."""
        before = self.alias(model, alias)

        def arrived(now: Alias) -> bool:
            last = next(self._items(_of(model, alias, "history"), limit=1))
            return _state(now) != _state(before) and last["action"] == "rollback"

        request = {"expected_version": expected_version or before.version}
        return self._move("POST", model, alias, request, before, arrived)

    def delete_alias(self, model: str, alias: str) -> None:
        self._send("DELETE", _of(model, alias))

    def _move(
        self,
        method: str,
        model: str,
        alias: str,
        request: dict[str, Any],
        before: Alias | None,
        arrived: Callable[[Alias], bool],
    ) -> Alias:
        is_rollback = method == "POST"
        place = _of(model, alias, "rollback") if is_rollback else _of(model, alias)
        # Ending a trial leaves the version as it was, so expected_version would let a second rollback through.
        resends = 0 if is_rollback and before and (before.canary or before.shadow) else self._retries
        attempt = 0
        while True:
            try:
                return Alias(self._call(method, place, request, repeatable=False))
            except (OutcomeUnknownError, ConflictError) as error:
                # After a lost answer, a conflict may be with that very request.
                if isinstance(error, ConflictError) and not attempt:
                    raise
                now = self._seen(model, alias, error)
                if now and arrived(now):
                    return now
                if isinstance(error, ConflictError) or _state(now) != _state(before) or attempt >= resends:
                    raise
            attempt += 1

    def _seen(self, model: str, alias: str, doubt: Exception) -> Alias | None:
        try:
            return self.alias(model, alias)
        except NotFoundError:
            return None
        except UnavailableError:
            raise doubt from None


def _state(alias: Alias | None) -> dict[str, Any] | None:
    return alias and {field: alias[field] for field in _STATE}


def _of(model: str, alias: str, *rest: str) -> str:
    return path("models", model, "aliases", alias, *rest)

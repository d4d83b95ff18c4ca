"""Aliases: promoting, trials, and rolling back."""

import secrets
from contextlib import suppress
from typing import Any

from melonserve_client.errors import (
    InvalidInputError,
    MelonserveError,
    OutcomeUnknownError,
    UnavailableError,
    outcome_unknown,
)
from melonserve_client.registry import Registry
from melonserve_client.results import Alias, Move
from melonserve_client.shapes import Canary, Ref
from melonserve_client.transport import path, stated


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
        expected_revision: int | None = None,
    ) -> Alias:
        """Point an alias at a version. With a `canary` share or as a `shadow`, it joins the serving version instead."""
        if canary is not None and shadow:
            raise InvalidInputError("invalid_request", "A version is either a canary or a shadow. Choose one.")
        number = self._number(model, version)
        state: dict[str, Any] = {"version": number, "canary": None, "shadow": None}
        expected = stated({"expected_version": expected_version, "expected_revision": expected_revision})
        if canary is not None or shadow:
            before = self.alias(model, alias)
            state["version"], expected = before.version, expected or {"expected_revision": before.revision}
            # Another version's trial of the other kind goes on.
            state["canary"] = before.canary if before.canary and before.canary["version"] != number else None
            state["shadow"] = before.shadow if before.shadow != number else None
            state |= {"shadow": number} if canary is None else {"canary": Canary(version=number, share=canary)}
        request = state | expected | {"force": force}
        try:
            return Alias(self._call("PUT", _of(model, alias), request, repeatable=False))
        except OutcomeUnknownError:
            # Sent again, it could undo someone's rollback. So look whether it arrived.
            with suppress(MelonserveError):
                if state.items() <= (now := self.alias(model, alias)).items():
                    return now
            raise

    def rollback(
        self,
        model: str,
        *,
        alias: str = "production",
        expected_version: int | None = None,
        expected_revision: int | None = None,
    ) -> Alias:
        """One step back, and never two: it ends a canary or a shadow, or else returns to the version before."""
        expected = stated({"expected_version": expected_version, "expected_revision": expected_revision})
        request = expected or {"expected_revision": self.alias(model, alias).revision}
        # With the key, a repeat gets the first answer and is not refused as stale.
        headers = {"Idempotency-Key": secrets.token_hex(16)}
        try:
            return Alias(self._call("POST", _of(model, alias, "rollback"), request, headers))
        except UnavailableError as error:
            raise outcome_unknown("The rollback", error) from error

    def delete_alias(self, model: str, alias: str, *, expected_revision: int | None = None) -> None:
        self._send("DELETE", _of(model, alias), {"expected_revision": expected_revision})


def _of(model: str, alias: str, *rest: str) -> str:
    return path("models", model, "aliases", alias, *rest)

"""How often Python looks for cycles in a process that serves."""

import gc


def collect_rarely() -> None:
    """Imports and large JSON batches make a great many objects, none of them in a dead cycle."""
    gc.set_threshold(100_000)

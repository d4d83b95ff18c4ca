"""A blend's settings."""

from ml.models.monotone import MonotoneParams


class BlendParams(MonotoneParams):
    """Both of its models otherwise have their defaults."""

"""Every setting. Each is read from the environment variable MELONSERVE_ and its name in capitals."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ml.table.formats.options import ReadLimits

MIB = 1 << 20
_DEFAULT_PORT = 8000
_LOOPBACK = re.compile(r"127\..*|::1|localhost")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MELONSERVE_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(_DEFAULT_PORT, ge=0, le=65535)
    workers: PositiveInt = 1
    data_dir: Path = Path("melonserve-data")
    database_url: SecretStr | None = None
    outage_seconds: float = Field(300, ge=5)
    demo: bool = False
    auth: Literal["on", "off"] = "on"
    admin_key: SecretStr | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    keep_alive_seconds: PositiveInt = 75
    stall_seconds: float = Field(30, gt=0, le=60)
    drain_seconds: NonNegativeInt | None = None
    in_flight_bytes: PositiveInt = 256 * MIB

    max_upload_bytes: PositiveInt = 1024 * MIB
    max_prediction_bytes: PositiveInt = 64 * MIB
    max_request_bytes: PositiveInt = 4 * MIB
    max_unzipped_bytes: PositiveInt | None = None
    max_columns: PositiveInt = ReadLimits.columns
    encodings: Annotated[tuple[str, ...], NoDecode] = ReadLimits.encodings

    job_seconds: PositiveFloat = 3600
    job_processes: PositiveInt = 1
    job_memory_bytes: PositiveInt | None = None
    max_queued_jobs: PositiveInt = 100
    # Read by ml.base.threads; declared here so that a bad value stops the start.
    threads: PositiveInt | None = None
    model_cache_bytes: PositiveInt = 512 * MIB
    monitor_buffer_bytes: PositiveInt = 32 * MIB

    @field_validator("encodings", "allowed_hosts", mode="before")
    @classmethod
    def _split_commas(cls, value: object) -> object:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: object) -> object:
        """Kubernetes sets MELONSERVE_PORT to the address of a Service that is named melonserve."""
        return _DEFAULT_PORT if isinstance(value, str) and value.startswith("tcp://") else value

    @property
    def on_loopback(self) -> bool:
        return bool(_LOOPBACK.fullmatch(self.host))

    @property
    def key_file(self) -> Path:
        return self.data_dir / "admin.key"

    @property
    def read_limits(self) -> ReadLimits:
        return ReadLimits(self.max_columns, self.encodings, self.max_unzipped_bytes or self.max_upload_bytes)

    @property
    def prediction_limits(self) -> ReadLimits:
        return ReadLimits(self.max_columns, self.encodings, self.max_prediction_bytes)

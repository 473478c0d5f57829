"""Every setting, from the environment or `.env`. docs/settings.md describes them."""

from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="DOGBOT_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    token: SecretStr | None = None
    api_url: str = "https://api.telegram.org"

    redis_url: str | None = None
    jobs_redis_url: str | None = None
    namespace: str = "dogbot"

    data_dir: Path = Field(default_factory=lambda: user_data_path("dogbot"))
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("dogbot"))

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "full"] = "auto"
    model: str = "default"
    backbones_dir: Path | None = None
    classic_dog_check: Literal["vgg16", "resnet50"] = "vgg16"

    webhook_url: str | None = None
    webhook_secret: SecretStr | None = None
    webhook_host: str = "127.0.0.1"
    webhook_port: int = Field(default=8443, ge=0, le=65535)

    pacing: bool = True
    photos_per_hour: int = Field(default=200, ge=1)
    history_days: int = Field(default=30, ge=1)

    sandbox_port: int = Field(default=8080, ge=0, le=65535)
    monitor_host: str = "127.0.0.1"
    bot_monitor_port: int = Field(default=9180, ge=0, le=65535)
    worker_monitor_port: int = Field(default=9181, ge=0, le=65535)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    log_format: Literal["auto", "text", "json"] = "auto"

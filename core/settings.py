"""Every setting, from the environment or `.env`. docs/settings.md describes them."""

import difflib
import logging
import os
import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from dotenv import dotenv_values
from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.errors import SetupError

log = logging.getLogger(__name__)

PREFIX = "DOGBOT_"
_ENCODING = "utf-8-sig"
_PROXY_VARIABLES = {"http_proxy", "https_proxy", "all_proxy", "no_proxy"}
_SHORTEST_SECRET = 8  # hiding every "redis" or "dog" would garble the logs, and give it away


def variable(setting: str) -> str:
    return f"{PREFIX}{setting.upper()}"


def _matches(pattern: str, advice: str) -> AfterValidator:
    def check(value: str | SecretStr) -> str | SecretStr:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(advice)
        return value

    return AfterValidator(check)


def _url(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        try:
            parts = urlsplit(url)
            located = parts.path if parts.scheme == "unix" else parts.hostname and parts.port != 0
        except ValueError:  # its message may quote a password
            located = False
        if not located or not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ValueError(
                f"it should be a URL like {schemes[0]}://host:port, "
                "with any special characters in a password percent-encoded"
            )
        return url

    return AfterValidator(check)


def _photo_source(source: str) -> str:
    if "://" in source and not re.match(r"https?://[^/\s]", source):
        raise ValueError("it should be an API's https:// address, a folder, or off")
    return "off" if source.lower() == "off" else source


Token = Annotated[
    SecretStr,
    _matches(r"\d+:[\w-]+", "copy the whole token from @BotFather: digits, a colon, then letters"),
]
WebhookSecret = Annotated[
    SecretStr, _matches(r"[\w-]{1,256}", "use up to 256 letters, digits, hyphens and underscores")
]
Namespace = Annotated[str, _matches(r"[\w.-]+", "use letters, digits, dots and hyphens")]
WebUrl = Annotated[str, _url("https", "http")]
RedisUrl = Annotated[str, _url("redis", "rediss", "unix")]
Ids = Annotated[str, _matches(r"-?\d+(\s*,\s*-?\d+)*", "list numeric ids, with commas between")]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
AnyCase = BeforeValidator(lambda word: str(word).strip().lower())
Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=".env",
        env_file_encoding=_ENCODING,
        env_ignore_empty=True,
        extra="ignore",
        hide_input_in_errors=True,
        str_strip_whitespace=True,
    )

    token: Token | None = None
    api_url: Annotated[WebUrl, AfterValidator(lambda url: url.rstrip("/"))] = (
        "https://api.telegram.org"
    )

    allowed_ids: Ids | None = None
    breed_photos: Annotated[str, AfterValidator(_photo_source)] = (
        "https://commons.wikimedia.org/w/api.php"
    )

    redis_url: RedisUrl | None = Field(default=None, repr=False)
    jobs_redis_url: RedisUrl | None = Field(default=None, repr=False)
    allow_photos_on_disk: bool = False
    namespace: Namespace = "dogbot"

    data_dir: Folder = Field(default_factory=lambda: user_data_path("dogbot"))
    cache_dir: Folder = Field(default_factory=lambda: user_cache_path("dogbot"))

    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    precision: Annotated[Literal["auto", "full"], AnyCase] = "auto"
    model: str = "default"
    cuda_graphs: bool = False
    backbones_dir: Folder | None = None
    classic_dog_check: Annotated[Literal["vgg16", "resnet50"], AnyCase] = "vgg16"

    webhook_url: WebUrl | None = None
    webhook_secret: WebhookSecret | None = None
    webhook_host: str = "127.0.0.1"
    webhook_port: Port = 8443

    pacing: bool = True
    photos_per_hour: int = Field(default=200, ge=1)
    photo_timeout: float = Field(default=60, gt=0)
    max_wait: float = Field(default=3600, gt=0)
    history_days: int = Field(default=30, ge=1)

    sandbox_port: Port = 8080
    monitor_host: str = "127.0.0.1"
    bot_monitor_port: Port = 9180
    worker_monitor_port: Port = 9181
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    log_format: Annotated[Literal["auto", "text", "json"], AnyCase] = "auto"

    @property
    def jobs_url(self) -> str | None:
        """The server that has the jobs role."""
        return self.jobs_redis_url or self.redis_url

    @property
    def bot_id(self) -> str | None:
        """The number that starts the token. A new token for the same bot keeps it."""
        return self.token.get_secret_value().partition(":")[0] if self.token else None

    @property
    def breed_photos_api(self) -> str | None:
        return self.breed_photos if "://" in self.breed_photos else None

    def allows(self, *ids: int) -> bool:
        """Whether the bot is open to all, or one of these users and chats is on its list."""
        return not self.allowed_ids or not set(ids).isdisjoint(
            map(int, self.allowed_ids.split(","))
        )

    def secrets(self) -> set[str]:
        """What must appear in no log or message."""
        values = [value.get_secret_value() for value in (self.token, self.webhook_secret) if value]
        for url in self.redis_url, self.jobs_redis_url:
            password = urlsplit(url or "").password or ""
            values += [password, unquote(password)]
        return {value for value in values if len(value) >= _SHORTEST_SECRET}

    def as_environment(self) -> dict[str, str]:
        """The variables that give another process these settings."""
        return {
            variable(name): value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            for name, value in self
            if name in self.model_fields_set and value is not None
        }

    def without_secrets(self) -> Settings:
        """For a process that reads strangers' files, and never talks to Telegram."""
        return self.model_copy(update={"token": None, "webhook_secret": None})

    def child_environment(self) -> dict[str, str]:
        """This process's environment, with these settings in place of its own."""
        inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith(PREFIX)}
        return inherited | self.as_environment()


def _check_env_file(path: Path) -> None:
    """Refuses what Windows tools make of the file, which would otherwise read as no settings."""
    if path.is_file():
        if b"\0" in path.read_bytes():
            raise SetupError(
                f"{path} has UTF-16 text in it, which PowerShell's > and >> write. "
                "Save it as UTF-8, and retype any line that looks spaced out."
            )
    elif (misnamed := path.with_name(f"{path.name}.txt")).is_file():
        raise SetupError(f"Found {misnamed} but no {path}. Rename it: an editor added the .txt.")


def load_settings(env_file: str | None = ".env") -> Settings:
    try:
        if env_file:
            _check_env_file(Path(env_file))
        return Settings(_env_file=env_file)
    except ValidationError as error:
        first = error.errors()[0]
        advice = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise SetupError(f"{variable(str(first['loc'][0]))} is not valid: {advice}.") from None
    except UnicodeError:
        raise SetupError(f"{env_file} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {env_file}: {error.strerror}.") from None


def export_proxy_settings(env_file: str | None) -> None:
    """Puts the file's proxy variables in the environment, where every HTTP client looks."""
    in_file = dotenv_values(env_file, encoding=_ENCODING) if env_file else {}
    already_set = {name.lower() for name, value in os.environ.items() if value}
    for name, value in in_file.items():
        if value and name.lower() in _PROXY_VARIABLES - already_set:
            os.environ[name.lower()] = value.strip()


def warn_of_typos(env_file: str | None) -> None:
    """A misspelt variable would otherwise be ignored in silence."""
    known = [name.upper() for name in Settings.model_fields]
    in_file = dotenv_values(env_file, encoding=_ENCODING) if env_file else {}
    for name in sorted({name.upper() for name in [*os.environ, *in_file]}):
        setting = name.removeprefix(PREFIX)
        if name.startswith(PREFIX) and setting not in known:
            for meant in difflib.get_close_matches(setting, known, n=1, cutoff=0.7):
                log.warning("%s is not a setting. Did you mean %s?", name, variable(meant))

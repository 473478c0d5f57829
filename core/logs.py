"""Logs on standard error, as text or JSON lines, with every secret removed.

Modules log through `logging.getLogger(__name__)`. What they pass as `extra` becomes fields.
"""

import json
import logging
import re
import sys
import threading
from datetime import UTC, datetime
from types import TracebackType

from core.settings import Settings

_HIDDEN = "[hidden]"
_CLEAR_LINE = "\r\x1b[K"  # of a progress bar, which then draws itself again below
_TOKEN = re.compile(r"(?<!\d)\d{5,}(?::|%3[Aa])[\w-]{30,}")
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s/]+(?=@)|([?&]password=)[^\s&]+")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# These log each request or each update, and with it what people wrote.
_TALKATIVE = ("aiohttp.access", "asyncio", "httpcore", "httpcore2", "httpx", "httpx2", "telegram")

_secrets: set[str] = set()


def redact(text: str) -> str:
    """`text` without bot tokens, passwords in URLs, or the secrets in the settings."""
    text = _URL_PASSWORD.sub(rf"\1\2{_HIDDEN}", _TOKEN.sub(_HIDDEN, text))
    for secret in _secrets:
        text = text.replace(secret, _HIDDEN)
    return text


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {
        name: value if isinstance(value, int | float | None) else redact(str(value))
        for name, value in vars(record).items()
        if name not in _STANDARD_FIELDS
    }


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in _fields(record).items())
        time = self.formatTime(record, "%H:%M:%S")
        return " ".join([time, f"{record.levelname:7}", record.message, *fields])

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _fields(record) | {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": redact(record.getMessage()),
        }
        if record.exc_info:
            entry["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(entry, ensure_ascii=False)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # The stock handler prints a record that it cannot format raw, secrets and all.
        try:
            line = self.format(record)
        except Exception:
            line = redact(f"Could not format {record.msg!r} at {record.pathname}:{record.lineno}")
        try:
            sys.stderr.write(f"{_CLEAR_LINE if sys.stderr.isatty() else ''}{line}\n")
        except OSError, ValueError:  # a closed terminal must not stop the bot
            return


def _log_crash(
    kind: type[BaseException], error: BaseException | None, traceback: TracebackType | None
) -> None:
    if not issubclass(kind, SystemExit):
        crash = (kind, error or kind(), traceback)
        logging.getLogger("dogbot").critical("Unexpected error", exc_info=crash)


def configure_logging(settings: Settings) -> None:
    """Sends all that this process logs, warns of or dies of through one redacting handler."""
    _secrets.update(settings.secrets())
    as_text = (
        sys.stderr.isatty() if settings.log_format == "auto" else settings.log_format == "text"
    )
    handler = _Handler()
    handler.setFormatter(_TextFormatter() if as_text else _JsonFormatter())
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler], force=True)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))
    logging.captureWarnings(True)
    sys.excepthook = _log_crash
    threading.excepthook = lambda e: _log_crash(e.exc_type, e.exc_value, e.exc_traceback)
    sys.unraisablehook = lambda e: _log_crash(e.exc_type, e.exc_value, e.exc_traceback)

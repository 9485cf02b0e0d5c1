"""Structured logs on stderr: coloured on a terminal, JSON anywhere else, and never with a secret."""

import json
import logging
import sys
from contextlib import suppress
from urllib.parse import quote, quote_plus

import structlog
from structlog.typing import EventDict, Processor

# At lower levels these print request bodies, passwords included, or a line for every job that runs.
_NOISY_LOGGERS = ("aiohttp", "apprise", "apscheduler", "asyncio", "asyncpraw", "asyncprawcore", "redis")
_secrets: set[str] = set()


def conceal(*secrets: str) -> None:
    """Blank these out wherever they turn up in a log, tracebacks included."""
    for secret in filter(None, secrets):  # Also as a repr, a JSON string, a URL or a form would spell it.
        escaped = (repr(secret)[1:-1], repr(secret.encode(errors="replace"))[2:-1], json.dumps(secret)[1:-1])
        quoted = (spell(secret, safe="", errors="replace") for spell in (quote, quote_plus))
        _secrets.update([secret, *escaped, *quoted])


def redacted(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text


def configure_logging(level: str = "info") -> None:
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(repr_native_str=True, exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    handler = _Stderr()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                _redact,
                structlog.processors.TimeStamper(fmt="iso"),
                renderer,
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name in _NOISY_LOGGERS:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))
    logging.getLogger("gensim").setLevel(logging.ERROR)  # Its warnings are tuning advice for developers.
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(logging.root.level),
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


class _Stderr(logging.Handler):
    """Looks up sys.stderr for each line, because a live display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A log on a full disk must not stop the work.
            sys.stderr.write(self.format(record) + "\n")


def _redact(_logger: object, _method: str, event: EventDict) -> EventDict:
    for key, value in event.items():
        if (clean := redacted(str(value))) != str(value):
            event[key] = clean
    return event

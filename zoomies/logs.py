"""The log of a controller or an agent: a line an event, on standard error."""

import logging
import sys

# structlog loads these if it can, for features that are not used here. They cost 7 MB.
_hidden = [it for it in ("rich", "greenlet") if it not in sys.modules]
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    import structlog
    from structlog.typing import Processor
finally:
    for _name in _hidden:
        del sys.modules[_name]


def configure(level: int = logging.INFO) -> None:
    """Libraries log through the same lines, but only their warnings."""
    stamps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    lines = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(),
        repr_native_str=True,  # Names come from strangers, and may hold a terminal's escapes.
        exception_formatter=structlog.dev.plain_traceback,  # Locals may hold secrets.
    )
    structlog.configure(
        processors=[*stamps, lines],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=lines, foreign_pre_chain=stamps)
    )
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)

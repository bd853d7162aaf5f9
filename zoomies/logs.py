"""The log of a controller or an agent: a line an event, on standard error."""

import logging
import sys

# structlog loads Rich if it can, for tracebacks that are not used here. That costs 6 MB.
_rich = sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
try:
    import structlog
    from structlog.typing import Processor
finally:
    if _rich is None:
        del sys.modules["rich"]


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

"""Mailboxes, deadlines and supervision on Trio."""

from actors.runtime.actor import Actor, Address, message
from actors.runtime.clock import now, reached, set_clock
from actors.runtime.reply import Reply, Unanswered, ask
from actors.runtime.stage import Crash, Stage, first_cause, open_stage

__all__ = [
    "Actor",
    "Address",
    "Crash",
    "Reply",
    "Stage",
    "Unanswered",
    "ask",
    "first_cause",
    "message",
    "now",
    "open_stage",
    "reached",
    "set_clock",
]

"""Work that another process can import."""

import os
import time
import warnings
from pathlib import Path

import evidence_core as ec
from evidence_core.brittleness.audit.content import audit_content
from evidence_core.files import read_text


def work(item, advance):
    """The first item waits until a helper has begun the second, and so has done all the others."""
    signal, action, argument = item
    if action == "wait":
        deadline = time.monotonic() + 20
        while not Path(signal).exists() and time.monotonic() < deadline:
            advance(1, 2)
            time.sleep(0.01)
    value = ACTIONS.get(action, lambda _: None)(argument)
    if action in ("signal", "hang"):
        (draft := Path(f"{signal}.draft")).write_text(str(os.getpid()))
        draft.replace(signal)
        time.sleep(600 * (action == "hang"))
    return value, os.getpid()


def _refuse(message):
    raise ec.InputError(message)


ACTIONS = {
    "read": lambda path: read_text(path, 1000),
    "refuse": _refuse,
    "warn": warnings.warn,
    "call": lambda function: function(),
    "print": print,
    "audit": lambda task: audit_content(task, lambda *_: None),
    "die": lambda caller: caller == os.getpid() or os._exit(1),
}

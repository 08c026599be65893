"""Writes the report that Sprag reads: one JSON object a line, so that it survives a crash."""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys

LONGEST_TEXT = 8000
# Tests may replace any of these, or empty the environment.
_dumps, _write = json.dumps, os.write
_USER_CHECKOUT = os.environ.get("SPRAG_USER_CHECKOUT")
_report = os.open(os.environ["SPRAG_EVENTS"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)

# Sprag sends SIGQUIT to a run that hangs. The copy of standard error is not affected when a runner captures output.
_stderr = os.dup(2)
faulthandler.enable(_stderr)
faulthandler.register(signal.SIGQUIT, _stderr, chain=True)


def emit(event: str, **fields: object) -> None:
    for name, value in fields.items():
        if isinstance(value, str):
            fields[name] = _shortened(value)
    _write(_report, _dumps({"event": event, **fields}).encode() + b"\n")


def end(checkout: str) -> None:
    """Closes the report, saying so if an editable install led out of this checkout."""
    stray = _stray_module(checkout)
    if stray:
        message = (
            f"it imported `{stray}` from your working tree instead of the commit under test. "
            "Name that module's folder in `PYTHONPATH` under `guard.env`"
        )
        emit("stopped", message=message)
    emit("ended")


def _stray_module(checkout: str) -> str | None:
    if not _USER_CHECKOUT:
        return None
    rightful = (checkout, sys.prefix, sys.base_prefix, os.path.dirname(__file__))
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if isinstance(file, str) and file.startswith(_USER_CHECKOUT + os.sep):
            if not file.startswith(rightful) and "-packages" not in file:
                return name
    return None


def _shortened(text: str) -> str:
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n[...]\n{text[-half:]}"

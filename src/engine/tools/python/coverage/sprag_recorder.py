"""Credits lines, branches and opened files to whoever is running, through the contexts of coverage.py."""

from __future__ import annotations

import dis
import glob
import importlib.util
import json
import os
import re
import shutil
import sqlite3
import sys
import types
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

IMPORT = "import"
SHARED = "shared"
ROOT = os.path.realpath(os.environ["SPRAG_ROOT"]) + os.sep
_OUTPUT = os.path.join(os.environ["SPRAG_RECORDINGS"], str(os.getpid()))
_DECISION = re.compile(rb"\b(if|elif|while|for|case|except|and|or)\b")
_STARTS_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
_SHOWS_SOURCE = ("importlib", "tokenize", "linecache", "_frozen_importlib", "_pytest", "coverage")
# Tests may replace any of these.
_abspath, _dumps, _write = os.path.abspath, json.dumps, os.write
_report = os.open(_OUTPUT + ".jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def emit(kind: str, **fields: object) -> None:
    _write(_report, _dumps({"kind": kind, **fields}, separators=(",", ":")).encode() + b"\n")


def in_repository(path: str) -> str:
    return os.path.relpath(os.path.realpath(path), ROOT)


def _import_coverage() -> Any:
    """Sprag's pinned copy; else the one that this Python has; else the one behind the `coverage` on PATH."""
    pinned, program = os.environ.get("SPRAG_COVERAGE_PY"), shutil.which("coverage")
    folders = [pinned] if pinned else []
    if not pinned and program and not importlib.util.find_spec("coverage"):
        folders = glob.glob(os.path.join(os.path.dirname(os.path.realpath(program)), "../lib/python*/*-packages"))
    sys.path[:0] = folders
    try:
        return importlib.import_module("coverage")
    finally:
        del sys.path[: len(folders)]


def _included() -> list[str]:
    if "SPRAG_ONLY_FILES" not in os.environ:
        return [ROOT + "*"]
    with open(os.environ["SPRAG_ONLY_FILES"], encoding="utf-8") as listing:
        return [ROOT + re.sub(r"[][*]", "?", path) for path in json.load(listing)]


def _start_coverage() -> Any:
    coverage = _import_coverage()
    # Unless it is told of greenlets, it credits lines to the wrong files.
    concurrency = ["thread", "greenlet"] if importlib.util.find_spec("greenlet") else None
    measurement = coverage.Coverage(
        data_file=_OUTPUT + ".db",
        config_file=False,
        branch=True,
        include=_included(),
        omit=["*/site-packages/*"],
        concurrency=concurrency,
    )
    measurement.set_option("run:disable_warnings", ["no-data-collected", "already-imported"])
    if coverage.version_info >= (7, 9):  # its newest core cannot switch contexts
        measurement.set_option("run:core", "ctrace")
    measurement.start()
    return measurement


class Recorder:
    """A context is a list of those credited, joined by spaces: `import`, `shared`, or the number of a test."""

    def __init__(self) -> None:
        self.coverage = _start_coverage()
        self.tracer = sys.gettrace()
        self.context = ""
        self.opened: dict[str, set[str]] = defaultdict(set)
        self.partial: set[str] = set()
        self.programs_started = 0
        self.switch(IMPORT)
        sys.addaudithook(self.audit)

    def switch(self, context: str) -> str:
        """Returns the context before."""
        before, self.context = self.context, context
        if sys.gettrace() is not self.tracer and before.isdigit():
            self.partial.add(before)
        if context != before:
            self.coverage.switch_context(context)
        return before

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS_PROGRAM:
            self.programs_started += 1
            self.partial.update(self.context.split())
        elif event in ("open", "sqlite3.connect") and isinstance(arguments[0], (str, bytes, os.PathLike)):
            try:
                path = _abspath(os.fsdecode(arguments[0]))
            except Exception:  # the working folder is gone, or a test has replaced what this needs
                return
            if path.startswith(ROOT) and not (path.endswith(".py") and _is_loading_source(sys._getframe(1))):
                for subject in self.context.split():
                    self.opened[subject].add(path[len(ROOT) :])

    def finish(self, tests: dict[str, dict[str, Any]]) -> None:
        self.context = ""
        self.coverage.stop()
        self.coverage.save()
        files: dict[str, dict[str, dict[str, list[Any]]]] = defaultdict(dict)
        for path, context, lines, branches in _measurements():
            for subject in context.split():
                known = files[subject].setdefault(path, {"lines": [], "branches": []})
                known["lines"] += lines
                known["branches"] += branches
        for subject in [IMPORT, SHARED, *tests]:
            opened, partial = sorted(self.opened[subject]), subject in self.partial
            touched = {"files": files[subject], "opened": opened, "partial": partial}
            emit("test" if subject in tests else subject, touched=touched, **tests.get(subject, {}))


def _is_loading_source(frame: types.FrameType | None) -> bool:
    """Whether a module is being opened to be run or quoted, and not as data."""
    while frame and "pathlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is None or str(frame.f_globals.get("__name__")).startswith(_SHOWS_SOURCE)


def _measurements() -> Iterator[tuple[str, str, list[int], list[tuple[int, int]]]]:
    """The API answers for one file and context at a time, which takes far longer than reading the documented tables."""
    database = sqlite3.connect(_OUTPUT + ".db")
    contexts = dict(database.execute("select id, context from context"))
    for file_id, file in database.execute("select id, path from file").fetchall():
        path = in_repository(file)
        decisions = _describe(file, path)
        arcs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for context, start, end in database.execute(
            "select context_id, fromno, tono from arc where file_id = ?", [file_id]
        ):
            arcs[context].append((start, end))
        for context, taken in arcs.items():
            lines = list({end for _, end in taken if end > 0} | {start for start, _ in taken if start > 0})
            yield path, contexts[context], lines, [(start, max(end, 0)) for start, end in taken if start in decisions]
    database.close()


def _describe(file: str, path: str) -> set[int]:
    """Reports the lines of a file that can run, and returns those that may decide something."""
    try:
        with open(file, "rb") as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = source.read()
            pending = [compile(text, file, "exec", dont_inherit=True)]
    except (OSError, SyntaxError, ValueError):  # a template that was compiled under its own name, say
        return set()
    lines: set[int] = set()
    while pending:
        code = pending.pop()
        lines.update(line for _, line in dis.findlinestarts(code) if line)
        pending += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
    emit("executable", file=path, lines=sorted(lines))
    return {number for number, line in enumerate(text.splitlines(), 1) if _DECISION.search(line)}

"""Runs collected tests in a fork of pytest's process, with a mutant's code swapped in."""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any

import pytest

# A child writes one of these bytes after each test, and when it ends.
PASSED, FAILED, HUNG, DONE = b".", b"F", b"H", b"D"
TIME_OUT_SIGNS = ("timeout", "timed out", "deadline exceeded")
# Tests may replace these.
_write, _exit, _dumps = os.write, os._exit, json.dumps
_results = os.open(os.environ["SPRAG_MUTANT_RESULTS"], os.O_WRONLY | os.O_APPEND)


def report(record: object) -> None:
    _write(_results, _dumps(record).encode() + b"\n")


class Forks:
    """Takes tests by their positions in the request."""

    def __init__(self, session: pytest.Session, request: dict[str, Any]) -> None:
        self.session = session
        self.stall_seconds: float = request["stall_seconds"]
        cases: dict[str, list[pytest.Item]] = {}
        for item in session.items:
            file, _, name = item.nodeid.partition("::")
            test = f"{os.path.normpath(session.config.rootpath / file)}::{name.partition('[')[0]}"
            cases.setdefault(test, []).append(item)
        self.cases = [cases.get(test, []) for test in request["tests"]]
        functions = loaded_functions(set(request["sources"]))
        self.sources = {file: Source(file, text, functions[file]) for file, text in request["sources"].items()}
        self.controls: dict[tuple[int, ...], bytes] = {}
        # A collection in a child would copy every page that holds an object.
        gc.freeze()

    def swap_for(self, mutant: dict[str, Any]) -> Swap | None:
        """None if the mutant does not compile, or if a loaded function around it cannot take its code."""
        try:
            return Swap(self.sources[mutant["file"]], mutant)
        except (SyntaxError, LookupError, ValueError):
            return None

    def run_unchanged(self, tests: list[int]) -> bytes:
        """A test may fail only because of the tests that ran before it, or did not."""
        key = tuple(tests)
        if key not in self.controls:
            self.controls[key] = self.run(tests)[0]
        return self.controls[key]

    def run(self, tests: list[int], around: AbstractContextManager[object] | None = None) -> tuple[bytes, int]:
        """Returns how the child ended, which is empty if it crashed, and how many of the tests had passed."""
        if not all(self.cases[test] for test in tests):
            return b"", 0
        owners = [place for place, test in enumerate(tests) for _ in self.cases[test]]
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                with around or nullcontext():
                    items = [item for test in tests for item in self.cases[test]]
                    ending = run_until_failure(self.session, items, lambda: _write(writer, PASSED))
                _write(writer, ending)
            finally:
                _exit(0)
        os.close(writer)
        passed = 0
        while True:
            ending = os.read(reader, 1) if select.select([reader], [], [], self.stall_seconds)[0] else HUNG
            if ending != PASSED:
                break
            passed += 1
        os.close(reader)
        if ending == HUNG:
            interrupt(child)
        else:
            os.waitpid(child, 0)
        if passed == len(owners):  # only the teardown is left, which belongs to no test
            return (DONE if ending == DONE else b""), len(tests)
        return ending, owners[passed]


def interrupt(child: int) -> None:
    """Gives the child a second to tear its fixtures down."""
    os.kill(child, signal.SIGINT)
    for _ in range(50):
        if os.waitpid(child, os.WNOHANG)[0]:
            return
        time.sleep(0.02)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


class Failures:
    def __init__(self) -> None:
        self.messages: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.messages.append(getattr(crash, "message", report.longreprtext).lower())


def run_until_failure(session: pytest.Session, items: list[pytest.Item], on_pass: Callable[[], object]) -> bytes:
    failures = Failures()
    plugins = session.config.pluginmanager
    plugins.register(failures)
    session.config.option.tbstyle = "line"
    try:
        for item, following in zip(items, [*items[1:], None]):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if failures.messages:
                return HUNG if any(sign in failures.messages[0] for sign in TIME_OUT_SIGNS) else FAILED
            on_pass()
        return DONE
    finally:
        runner: Any = plugins.get_plugin("runner")
        runner.pytest_sessionfinish(session)  # tears down the fixtures that tests share


def loaded_functions(files: set[str]) -> dict[str, list[FunctionType]]:
    functions: dict[str, list[FunctionType]] = {file: [] for file in files}
    for candidate in gc.get_objects():
        if type(candidate) is FunctionType:
            functions.get(os.path.abspath(candidate.__code__.co_filename), []).append(candidate)
    return functions


class Source:
    def __init__(self, file: str, text: str, functions: list[FunctionType]) -> None:
        self.file = file
        self.text = text.encode()
        self.functions = functions
        self.is_loaded = any(getattr(module, "__dict__", {}).get("__file__") == file for module in loaded_modules())
        with open(file, "rb") as source:
            codes = list(nested(compile(source.read(), file, "exec", dont_inherit=True)))
        self.codes = {place_of(code): code for code in codes}
        self.copies = Counter(place_of(code) for code in codes)


class Swap(AbstractContextManager):  # type: ignore[type-arg]
    """Entering it, in a child, gives the mutant's code to the loaded functions and to later imports."""

    def __init__(self, source: Source, mutant: dict[str, Any]) -> None:
        text = source.text[: mutant["start"]] + mutant["text"].encode() + source.text[mutant["end"] :]
        self.file = source.file
        self.module = compile(text, source.file, "exec", dont_inherit=True)
        new = {place_of(code): code for code in nested(self.module)}
        self.codes: list[tuple[FunctionType, CodeType]] = []
        for function in source.functions:
            place = place_of(function.__code__)
            # The mutant may have fewer lines, which moves the functions after it.
            if function.__code__.co_firstlineno > mutant["line"] or source.codes[place] == new[place]:
                continue
            if source.copies[place] > 1 or function.__code__ != source.codes[place]:
                raise LookupError(f"{function.__qualname__} is not the code that its file holds")
            self.codes.append((function, new[place]))
        if source.is_loaded and not self.codes:
            raise LookupError("no loaded function has the mutant")

    def __enter__(self) -> None:
        for function, code in self.codes:
            function.__code__ = code
        get_code = SourceFileLoader.get_code

        def get_mutated_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self.module if os.path.abspath(loader.path) == self.file else get_code(loader, name)

        SourceFileLoader.get_code = get_mutated_code  # type: ignore[method-assign, assignment]

    def __exit__(self, *_: object) -> None:
        """The child ends next."""


def loaded_modules() -> list[object]:
    """Without proxies, which may import something when they are looked at."""
    return [module for module in sys.modules.values() if type(module) is type(sys)]


def nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def place_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno

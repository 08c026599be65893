"""Runs collected tests in a fork of pytest's process, with a mutant's code swapped in."""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Callable  # noqa: UP035 (an alias of the other one needs Python 3.9)

import pytest
from sprag_swaps import Source, Swap, loaded_functions

# A child writes one of these bytes after each test, and when it ends.
PASSED, FAILED, HUNG, DONE = b".", b"F", b"H", b"D"
Send = Callable[[bytes], object]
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
        self.unviable: set[int] = set()
        self.failures = Failures()
        session.config.pluginmanager.register(self.failures)
        session.config.option.tbstyle = "line"
        # A collection in a child would copy every page that holds an object.
        gc.freeze()

    def swap_for(self, mutant: dict[str, Any]) -> Swap | None:
        """None if the mutant does not compile, or if a loaded function around it cannot take its code."""
        try:
            return Swap(self.sources[mutant["file"]], mutant)
        except SyntaxError:
            self.unviable.add(mutant["id"])
            return None
        except (LookupError, ValueError):
            return None

    def run_unchanged(self, tests: list[int]) -> bytes:
        """A test may fail only because of the tests that ran before it, or did not."""
        key = tuple(tests)
        if key not in self.controls:
            self.controls[key] = self.run(tests)[0]
        return self.controls[key]

    def run(self, tests: list[int], around: AbstractContextManager[object] | None = None) -> tuple[bytes, int]:
        """Returns how the child ended, which is empty if it crashed, and how many of the tests had passed."""
        if not self.has_all(tests):
            return b"", 0

        def work(send: Send) -> None:
            with around or nullcontext():
                ending = self.run_here(tests, send)[0]
            send(ending)

        child = Child(work)
        ending, passed = self.watch(child, tests, self.stall_seconds)
        child.end(ending)
        return ending, passed

    def has_all(self, tests: list[int]) -> bool:
        return all(self.cases[test] for test in tests)

    def watch(self, child: Child, tests: list[int], seconds: float) -> tuple[bytes, int]:
        """Waits until the child has run the tests, and returns the same as `run`."""
        owners = [place for place, test in enumerate(tests) for _ in self.cases[test]]
        passed = 0
        while (ending := child.receive(seconds)) == PASSED:
            passed += 1
        # Only the teardown was left, which belongs to no test.
        if passed == len(owners) and ending in (b"", FAILED, HUNG):
            child.end(ending)
            return b"", len(tests)
        return ending, [*owners, len(tests)][passed]

    def run_here(self, tests: list[int], send: Send = len) -> tuple[bytes, int | None]:
        """Runs the tests in this process, up to the first that fails, which is returned."""
        items = [(test, item) for test in tests for item in self.cases[test]]
        messages = self.failures.messages = []
        try:
            for (test, item), (_, following) in zip(items, [*items[1:], (None, None)]):
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
                if messages:
                    return (HUNG if any(sign in messages[0] for sign in TIME_OUT_SIGNS) else FAILED), test
                send(PASSED)
            return DONE, None
        finally:
            runner: Any = self.session.config.pluginmanager.get_plugin("runner")
            runner.pytest_sessionfinish(self.session)  # tears down the fixtures that tests share


class Child:
    """A fork that does some work, and sends bytes to its parent."""

    def __init__(self, work: Callable[[Send], None]) -> None:
        self.reader, writer = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                work(lambda byte: _write(writer, byte))
            finally:
                _exit(0)
        os.close(writer)

    def receive(self, seconds: float) -> bytes:
        return os.read(self.reader, 1) if select.select([self.reader], [], [], seconds)[0] else HUNG

    def end(self, ending: bytes) -> None:
        if not self.pid:
            return
        os.close(self.reader)
        if ending == HUNG:
            interrupt(self.pid)
        else:
            os.waitpid(self.pid, 0)
        self.pid = 0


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

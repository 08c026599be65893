"""Collects the tests once, then forks a process for each mutant and swaps the mutant's code into it."""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import time
from collections import Counter
from collections.abc import Generator, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any

import pytest

# A child writes one of these bytes after each test, and when it ends.
PASSED, FAILED, HUNG, DONE = b".", b"F", b"H", b"D"
TIME_OUT_SIGNS = ("timeout", "timed out", "deadline exceeded")
# Tests may replace these.
_write, _exit = os.write, os._exit


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    early_config.known_args_namespace.cov_source = []  # pytest-cov would only slow the tests down
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config.option, "dist"):  # xdist would collect in other processes
        config.option.dist = "no"
        config.option.tx = []


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool:
    with open(os.environ["SPRAG_MUTANTS"], encoding="utf-8") as file:
        request = json.load(file)
    Server(session, request).serve(request["mutants"])
    return True


class Server:
    def __init__(self, session: pytest.Session, request: dict[str, Any]) -> None:
        self.session = session
        self.stall_seconds: float = request["stall_seconds"]
        cases: dict[str, list[pytest.Item]] = {}
        for item in session.items:
            file, _, name = item.nodeid.partition("::")
            test = f"{os.path.normpath(session.config.rootpath / file)}::{name.partition('[')[0]}"
            cases.setdefault(test, []).append(item)
        self.cases = [cases.get(test, []) for test in request["tests"]]
        self.functions = loaded_functions({mutant["file"] for mutant in request["mutants"]})
        self.killers: set[pytest.Item] = set()
        self.controls: dict[tuple[pytest.Item, ...], bytes] = {}

    def serve(self, mutants: list[dict[str, Any]]) -> None:
        lines_with_survivors = set()
        for mutant in mutants:
            line = (mutant["file"], mutant["line"])
            if line in lines_with_survivors:
                continue
            items = [item for test in mutant["tests"] for item in self.cases[test]]
            items.sort(key=lambda item: item not in self.killers)
            ending, passed = self.run(items, mutant)
            if ending == DONE:
                lines_with_survivors.add(line)
            if ending not in (FAILED, HUNG):
                continue
            control = self.run_unchanged(items[: passed + 1])
            if control == HUNG:  # the tests need a thread that an import started, which a child lacks
                return
            if control == DONE and ending == HUNG:
                report(mutant, "hung")
            elif control == DONE:
                self.killers.add(items[passed])
                report(mutant, "killed")

    def run_unchanged(self, items: list[pytest.Item]) -> bytes:
        """A test may fail only because of the tests that ran before it, or did not."""
        key = tuple(items)
        if key not in self.controls:
            self.controls[key] = self.run(items, None)[0]
        return self.controls[key]

    def run(self, items: list[pytest.Item], mutant: dict[str, Any] | None) -> tuple[bytes, int]:
        """Returns how the child ended, which is empty if it crashed, and how many tests had passed."""
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                if mutant:
                    swap_in(mutant, self.functions[mutant["file"]])
                _write(writer, run_until_failure(self.session, items, writer))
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
        return ending, passed


def interrupt(child: int) -> None:
    """Gives the child a second to tear its fixtures down."""
    os.kill(child, signal.SIGINT)
    for _ in range(50):
        if os.waitpid(child, os.WNOHANG)[0]:
            return
        time.sleep(0.02)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def report(mutant: dict[str, Any], result: str) -> None:
    with open(os.environ["SPRAG_MUTANT_RESULTS"], "a", encoding="utf-8") as file:
        file.write(json.dumps([mutant["id"], result]) + "\n")


class Failures:
    def __init__(self) -> None:
        self.messages: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.messages.append(getattr(crash, "message", report.longreprtext).lower())


def run_until_failure(session: pytest.Session, items: list[pytest.Item], progress: int) -> bytes:
    failures = Failures()
    plugins = session.config.pluginmanager
    plugins.register(failures)
    session.config.option.tbstyle = "line"
    try:
        for item, following in zip(items, [*items[1:], None]):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if failures.messages:
                return HUNG if any(sign in failures.messages[0] for sign in TIME_OUT_SIGNS) else FAILED
            _write(progress, PASSED)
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


def swap_in(mutant: dict[str, Any], functions: list[FunctionType]) -> None:
    """Raises an error unless every loaded function around the mutant can take its code."""
    file = mutant["file"]
    with open(file, "rb") as source:
        original = compile(source.read(), file, "exec", dont_inherit=True)
    mutated = compile(mutant["source"].encode(), file, "exec", dont_inherit=True)
    old = {place_of(code): code for code in nested(original)}
    new = {place_of(code): code for code in nested(mutated)}
    copies = Counter(place_of(code) for code in nested(original))
    for function in functions:
        place = place_of(function.__code__)
        # The mutant may have fewer lines, which moves the functions after it.
        if function.__code__.co_firstlineno > mutant["line"] or old[place] == new[place]:
            continue
        if copies[place] > 1 or function.__code__ != old[place]:
            raise LookupError(f"{function.__qualname__} is not the code that its file holds")
        function.__code__ = new[place]

    get_code = SourceFileLoader.get_code

    def get_mutated_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        return mutated if os.path.abspath(loader.path) == file else get_code(loader, name)

    SourceFileLoader.get_code = get_mutated_code  # type: ignore[method-assign, assignment]


def nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def place_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno

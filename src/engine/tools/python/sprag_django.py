"""Runs `manage.py test` with the project's own test runner, and reports each test."""

from __future__ import annotations

import importlib.util
import os
import re
import runpy
import sys
import time
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

from sprag_events import emit, end

CHECKOUT = os.getcwd()
NOT_INSTALLED = 127


def tests_in(suite: Any) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from [test] if isinstance(test, unittest.TestCase) else tests_in(test)


def identify(test: unittest.TestCase) -> dict[str, Any]:
    module = sys.modules.get(type(test).__module__)
    titles = [*type(test).__qualname__.split("."), test.id().rpartition(".")[2]]
    return {"file": getattr(module, "__file__", None) or CHECKOUT, "titles": titles, "native": test.id()}


def describe(error: Any) -> dict[str, str]:
    message = "".join(traceback.format_exception_only(error[0], error[1]))
    return {"message": message, "trace": "".join(traceback.format_exception(*error))}


def report_unloadable(module: str, error: Any) -> None:
    """unittest names the module in its error, and sometimes only by its last part in the test."""
    text = str(error[1]).strip()
    named = re.match(r"Failed to import test module: (\S+)", text)
    path = os.path.join(CHECKOUT, *(named[1] if named else module).split("."))
    file = next(filter(os.path.exists, [path + ".py", path]), CHECKOUT)
    emit("unloadable", file=file, message=text.splitlines()[-1], trace=text)


class Result(unittest.TextTestResult):
    planned: list[unittest.TestCase] = []
    outcome: str | None = None
    failure: dict[str, str] = {}
    started = 0.0

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.outcome, self.failure, self.started = None, {}, time.monotonic()
        if type(test).__module__ != "unittest.loader":
            emit("started", **identify(test))

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        if type(test).__module__ != "unittest.loader":
            seconds = time.monotonic() - self.started
            emit(self.outcome or "passed", seconds=seconds, **identify(test), **self.failure)

    def note_failure(self, error: Any) -> None:
        if not self.failure:
            frames = {frame.name for frame in traceback.extract_tb(error[2])}
            in_fixture = frames & {"setUp", "tearDown", "asyncSetUp", "asyncTearDown"}
            self.outcome, self.failure = "errored" if in_fixture else "failed", describe(error)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        super().addError(test, err)
        fixture = re.fullmatch(r"(\w+) \((.+)\)", test.id())
        if type(test).__module__ == "unittest.loader":
            report_unloadable(test._testMethodName, err)
        elif isinstance(test, unittest.TestCase):
            self.note_failure(err)
        elif fixture and fixture[1].startswith("setUp"):
            for unrun in self.planned:
                if unrun.id().startswith(fixture[2] + "."):
                    emit("errored", **identify(unrun), **describe(err))
        else:
            emit("errored", file=CHECKOUT, titles=[test.id()], **describe(err))

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addFailure(test, err)
        self.note_failure(err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        if err:
            self.note_failure(err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        super().addSkip(test, reason)
        if not hasattr(test, "test_case"):  # a subtest's skip says nothing of its test
            self.outcome = self.outcome or "skipped"

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.outcome = "skipped"

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        super().addUnexpectedSuccess(test)
        self.outcome, self.failure = "failed", {"message": "It passed, though it is expected to fail"}


def __getattr__(name: str) -> type:
    """`Runner` derives from a class that is known only once the settings have loaded."""
    if name != "Runner":
        raise AttributeError(name)
    from django.conf import settings
    from django.test.utils import get_runner

    class Runner(get_runner(settings)):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "failfast": False, "parallel": 0})

        def get_resultclass(self) -> type:
            return Result

        def run_suite(self, suite: Any, **options: Any) -> Any:
            Result.planned = list(tests_in(suite))
            result = super().run_suite(suite, **options)
            end(CHECKOUT)
            return result

    return Runner


def main() -> None:
    if not importlib.util.find_spec("django"):
        sys.exit(NOT_INSTALLED)
    sys.argv[0] = "manage.py"
    sys.path.insert(0, CHECKOUT)
    try:
        runpy.run_path("manage.py", run_name="__main__")
    except Exception:
        emit("unloadable", file=CHECKOUT, **describe(sys.exc_info()))
        emit("ended")
        raise


if __name__ == "__main__":
    main()

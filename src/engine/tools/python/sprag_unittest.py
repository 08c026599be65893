"""Reports each test of a unittest suite. As a program, it runs the tests that a JSON file names."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
import time
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

from sprag_events import emit, end

CHECKOUT = os.getcwd()
# How unittest names a class or module fixture: `setUpClass (tests.Cart)`.
FIXTURE = re.compile(r"(\w+) \((.+)\)")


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

    def planned_in(self, scope: str) -> list[unittest.TestCase]:
        return [test for test in self.planned if test.id().startswith(scope + ".")]

    def note_failure(self, error: Any) -> None:
        if not self.failure:
            frames = {frame.name for frame in traceback.extract_tb(error[2])}
            in_fixture = frames & {"setUp", "tearDown", "asyncSetUp", "asyncTearDown"}
            self.outcome, self.failure = "errored" if in_fixture else "failed", describe(error)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        super().addError(test, err)
        fixture = FIXTURE.fullmatch(test.id())
        if type(test).__module__ == "unittest.loader":
            report_unloadable(test._testMethodName, err)
        elif isinstance(test, unittest.TestCase):
            self.note_failure(err)
        elif fixture and fixture[1].startswith("setUp"):
            for unrun in self.planned_in(fixture[2]):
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
        fixture = FIXTURE.fullmatch(test.id())
        if fixture and not isinstance(test, unittest.TestCase):
            for unrun in self.planned_in(fixture[2]):
                emit("skipped", **identify(unrun))
        elif not hasattr(test, "test_case"):  # a subtest's skip says nothing of its test
            self.outcome = self.outcome or "skipped"

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.outcome = "skipped"

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        super().addUnexpectedSuccess(test)
        self.outcome, self.failure = "failed", {"message": "It passed, though it is expected to fail"}


def load(file: str, folder: str, module: str) -> list[unittest.TestCase]:
    """Imports a test file as `module`, from `folder`."""
    path = os.path.join(CHECKOUT, file)
    top = module.partition(".")[0]
    origin = getattr(sys.modules.get(top), "__file__", None)
    if origin and not origin.startswith(os.path.join(CHECKOUT, folder, top)):  # another folder has this name too
        module = file[: -len(".py")].replace("/", ".")
    sys.path.insert(0, os.path.normpath(os.path.join(CHECKOUT, folder)))
    try:
        return list(tests_in(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(module))))
    except unittest.SkipTest:
        return []
    except (Exception, SystemExit):
        emit("unloadable", file=path, **describe(sys.exc_info()))
        return []


def main() -> None:
    with open(sys.argv.pop(), encoding="utf-8") as source:
        plan = json.load(source)
    tests: dict[str, list[unittest.TestCase]] = {}
    for entry in sorted(plan["files"], key=lambda entry: entry["folder"]):
        emit("opened", file=entry["file"])
        loaded: dict[str, list[unittest.TestCase]] = {}
        for test in load(**entry):
            loaded.setdefault(test.id(), []).append(test)
        tests.update(loaded)  # a class that several files import runs once
        emit("closed", file=entry["file"])
    names = tests if plan["chosen"] is None else set(plan["chosen"])
    Result.planned = [test for name, same_name in tests.items() if name in names for test in same_name]
    result = unittest.TextTestRunner(resultclass=Result).run(unittest.TestSuite(Result.planned))  # type: ignore[arg-type]
    end(CHECKOUT)
    sys.exit(not result.wasSuccessful())


if __name__ == "__main__":
    main()

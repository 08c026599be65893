"""Reports each test once, whatever its phases, subtests and retries, and runs only the chosen tests."""

from __future__ import annotations

import gc
import json
import os
import traceback
from collections.abc import Generator
from typing import Any

import pytest
from sprag_events import emit, end

CHECKOUT = os.getcwd()
CHOSEN_FILE = os.environ.get("SPRAG_CHOSEN")
# Removed from the environment, so that xdist's workers do not start workers of their own.
XDIST_OPTIONS = os.environ.pop("SPRAG_XDIST_OPTIONS", "").split()
MAX_WORKERS = 4  # as on GitHub's runners
SEED = 1

# pytest's own objects live to the end, and collecting them again and again takes a tenth of a short run.
if hasattr(gc, "freeze"):  # PyPy lacks it
    gc.freeze()


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, Any, None]:
    """The topmost conftest.py loads before any report exists, and takes the whole suite with it."""
    if XDIST_OPTIONS and early_config.pluginmanager.hasplugin("xdist"):
        args[:0] = [*XDIST_OPTIONS, f"--maxprocesses={MAX_WORKERS}"]
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if isinstance(error, Exception) and not isinstance(error, pytest.UsageError):
        cause = error.__cause__ or error
        trace = traceback.format_exception(type(cause), cause, cause.__traceback__)
        emit("unloadable", file=CHECKOUT, message=f"{type(cause).__name__}: {cause}", trace="".join(trace))
        emit("ended")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.option.stepwise = False
    for shuffler_seed in ("randomly_seed", "random_order_seed"):
        if str(getattr(config.option, shuffler_seed, "")).startswith("default"):
            setattr(config.option, shuffler_seed, SEED)
    if not hasattr(config, "workerinput"):  # xdist's workers report through their controller
        config.pluginmanager.register(Reporter(config))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if os.environ.get("SPRAG_IS_FOR_UNITTEST"):
        items[:] = (item for item in items if not is_imported_function(item))
    if not CHOSEN_FILE:
        return
    with open(CHOSEN_FILE, encoding="utf-8") as file:
        chosen = set(json.load(file))

    def is_chosen(item: pytest.Item) -> bool:
        file, _, name = without_xdist_group(config, item.nodeid).partition("::")
        prefix = f"{os.path.normpath(config.rootpath / file)}::"
        return prefix + name in chosen or prefix + name.partition("[")[0] in chosen

    items[:] = filter(is_chosen, items)


def is_imported_function(item: pytest.Item) -> bool:
    """unittest runs no function, so a suite that is written for it may import a helper that is named like a test."""
    if not isinstance(item, pytest.Function) or item.cls is not None:
        return False
    return bool(getattr(item.function, "__module__", None) != item.module.__name__)


def without_xdist_group(config: pytest.Config, nodeid: str) -> str:
    """With `--dist loadgroup`, xdist appends `@group` to the id of a test that has one."""
    appends_groups = getattr(config.option, "loadgroup", False) or getattr(config.option, "dist", "") == "loadgroup"
    mark = nodeid.find("@", max(nodeid.rfind("]"), nodeid.find("::"), 0))
    return nodeid[:mark] if appends_groups and mark >= 0 and "::" in nodeid else nodeid


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.root = str(config.rootpath)
        self.phases: dict[str, list[pytest.TestReport]] = {}
        self.retried: set[str] = set()

    def identify(self, nodeid: str) -> dict[str, Any]:
        file, _, rest = without_xdist_group(self.config, nodeid).partition("::")
        names, bracket, case = rest.partition("[")
        return {
            "file": os.path.join(self.root, file),
            "titles": (names or os.path.basename(file)).split("::"),
            "case": case[: case.rfind("]")] if bracket else None,
        }

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        """A module that hangs or crashes while it is imported stays open."""
        if not isinstance(collector, pytest.Module):
            yield
            return
        file = self.identify(collector.nodeid)["file"]
        emit("opened", file=file)
        yield
        emit("closed", file=file)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            trace = report.longreprtext
            errors = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
            message = errors[-1] if errors else trace
            emit("unloadable", file=self.identify(report.nodeid)["file"], message=message, trace=trace)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        for item in items:
            emit("skipped", **self.identify(item.nodeid))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        emit("started", **self.identify(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if str(report.outcome) == "rerun":
            self.retried.add(report.nodeid)
            self.phases.pop(report.nodeid, None)
            return
        is_subtest = hasattr(report, "context")
        if report.failed or not is_subtest:
            self.phases.setdefault(report.nodeid, []).append(report)
        if report.when not in ("setup", "call"):  # a teardown, or the crash of a worker
            self.conclude(report.nodeid)

    def conclude(self, nodeid: str) -> None:
        phases = self.phases.pop(nodeid)
        fields = self.identify(nodeid)
        line = phases[0].location[1]
        fields["line"] = line + 1 if isinstance(line, int) and line >= 0 else None
        fields["seconds"] = sum(phase.duration for phase in phases)
        failed = next((phase for phase in phases if phase.failed), None)
        if failed is not None:
            trace = failed.longreprtext
            message = getattr(getattr(failed.longrepr, "reprcrash", None), "message", trace)
            emit("failed" if failed.when == "call" else "errored", message=message, trace=trace, **fields)
        elif any(phase.skipped for phase in phases):
            emit("skipped", **fields)
        elif any(phase.when == "call" for phase in phases):
            emit("passed", retried=nodeid in self.retried, **fields)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        emit("stopped", message=f"it was interrupted: {excinfo.value}")

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        emit("stopped", message=f"it had an internal error: {excinfo.value}")

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        for nodeid in list(self.phases):
            self.conclude(nodeid)
        if session.shouldfail or session.shouldstop:
            emit("stopped", message=str(session.shouldfail or session.shouldstop))
        if exitstatus != pytest.ExitCode.USAGE_ERROR:
            end(CHECKOUT)

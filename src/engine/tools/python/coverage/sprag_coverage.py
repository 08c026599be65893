"""Tells the recorder who is running: a test, a fixture that tests share, or an import."""

from __future__ import annotations

import os
from collections.abc import Generator
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

import pytest
from sprag_recorder import IMPORT, ROOT, SHARED, Recorder, emit, in_repository


class Plugin:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.root = ""
        self.tests: dict[str, dict[str, Any]] = {}
        self.running = ""
        self.fixtures_with_programs: set[str] = set()
        self.interrupted: dict[object, str] = {}

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.root = str(session.config.rootpath)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            emit("skipped", file=self.identify(report.nodeid)["file"])

    def pytest_collection_finish(self) -> None:
        self.recorder.switch(SHARED)
        keep_late_imports_apart(self.recorder)

    def identify(self, nodeid: str) -> dict[str, Any]:
        """Without the case: the map merges them."""
        file, _, rest = nodeid.partition("::")
        titles = (rest.partition("[")[0] or os.path.basename(file)).split("::")
        return {"file": in_repository(os.path.join(self.root, file)), "titles": titles}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        test = self.identify(item.nodeid)
        if test != self.tests.get(self.running):
            self.running = str(len(self.tests))
            self.tests[self.running] = test
        self.recorder.switch(self.running)
        yield
        if self.fixtures_with_programs.intersection(getattr(item, "fixturenames", ())):
            self.recorder.partial.add(self.running)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        programs = self.recorder.programs_started
        before = self.recorder.switch(f"{SHARED} {self.running}")
        yield
        self.recorder.switch(before)
        if self.recorder.programs_started > programs:
            self.fixtures_with_programs.add(fixturedef.argname)
        # Finalizers run in reverse, so this one comes before the fixture's own.
        fixturedef.addfinalizer(lambda: self.begin_teardown(fixturedef))

    def begin_teardown(self, fixturedef: object) -> None:
        self.interrupted[fixturedef] = self.recorder.switch(f"{SHARED} {self.running}")

    def pytest_fixture_post_finalizer(self, fixturedef: object) -> None:
        if fixturedef in self.interrupted:
            self.recorder.switch(self.interrupted.pop(fixturedef))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.recorder.switch(SHARED)
        self.recorder.finish(self.tests)


def keep_late_imports_apart(recorder: Recorder) -> None:
    """A module that a test is the first to import has not run for that test alone."""
    execute = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        if not recorder.context or not str(loader.path).startswith(ROOT) or "site-packages" in str(loader.path):
            return execute(loader, module)
        before = recorder.switch(IMPORT)
        try:
            execute(loader, module)
        finally:
            recorder.switch(before)

    # Warnings skip the frames of files named so when they look for the importer.
    exec_module.__code__ = exec_module.__code__.replace(co_filename="<sprag importlib._bootstrap>")
    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]


def start() -> list[Plugin]:
    try:
        return [Plugin(Recorder())]
    except ImportError:
        remedy = "Install it beside pytest, or leave `guard.setup` out so that Sprag brings its own"
        emit("problem", message=f"coverage.py is not installed. {remedy}")
        return []


# Before any conftest.py or other plugin has imported the repository's code.
PENDING = start()


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    # A second measurement, by pytest-cov, would pause this one.
    early_config.known_args_namespace.cov_source = []
    yield


def pytest_configure(config: pytest.Config) -> None:
    while PENDING:
        config.pluginmanager.register(PENDING.pop())

"""Runs `manage.py test` with the project's own test runner, and reports each test."""

from __future__ import annotations

import importlib.util
import os
import runpy
import sys
from typing import Any

from sprag_events import emit, end
from sprag_unittest import CHECKOUT, Result, describe, tests_in

NOT_INSTALLED = 127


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
    if "SPRAG_DJANGO_SETTINGS" in os.environ:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", os.environ.pop("SPRAG_DJANGO_SETTINGS"))
    sys.argv[0] = "manage.py"
    sys.path.insert(0, CHECKOUT)
    try:
        if os.path.exists("manage.py"):
            runpy.run_path("manage.py", run_name="__main__")
        else:
            # A reusable app has none, and its workflow names the settings.
            runpy.run_module("django", run_name="__main__")
    except Exception:
        emit("unloadable", file=CHECKOUT, **describe(sys.exc_info()))
        emit("ended")
        raise


if __name__ == "__main__":
    main()

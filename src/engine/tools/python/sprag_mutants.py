"""Collects the tests once, then tries each mutant in a fork."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from typing import Any

import pytest
from sprag_forks import DONE, FAILED, HUNG, Forks, report
from sprag_proofs import Prover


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
    forks = Forks(session, request)
    if "proofs" in request:
        Prover(forks, request).prove_all()
    else:
        find_kills(forks, request["mutants"])
    return True


def find_kills(forks: Forks, mutants: list[dict[str, Any]]) -> None:
    killers: set[int] = set()
    lines_with_survivors = set()
    for mutant in mutants:
        line = (mutant["file"], mutant["line"])
        swap = None if line in lines_with_survivors else forks.swap_for(mutant)
        if not swap:
            continue
        tests = sorted((test for test in mutant["tests"] if forks.cases[test]), key=lambda test: test not in killers)
        ending, passed = forks.run(tests, swap.applied())
        if ending == DONE:
            lines_with_survivors.add(line)
        if ending not in (FAILED, HUNG):
            continue
        control = forks.run_unchanged(tests[: passed + 1])
        if control == HUNG:  # the tests need a thread that an import started, which a child lacks
            return
        if control == DONE and ending == HUNG:
            report([mutant["id"], "hung"])
        elif control == DONE:
            killers.add(tests[passed])
            report([mutant["id"], "killed"])

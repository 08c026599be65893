"""Collects the tests once, then tries each mutant in a fork."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from typing import Any

import pytest
from sprag_forks import DONE, FAILED, HUNG, Forks, report
from sprag_proofs import Prover

# This many of a mutant's own likeliest killers run before the tests that have killed other mutants.
LIKELIEST = 3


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
        tests = [test for test in mutant["tests"] if forks.cases[test]]
        tests[LIKELIEST:] = sorted(tests[LIKELIEST:], key=lambda test: test not in killers)
        ending, passed = forks.run(tests, swap.applied())
        if ending == DONE:
            lines_with_survivors.add(line)
            report([mutant["id"], "passed"])
        if ending not in (FAILED, HUNG):
            continue
        # The failure must not come from the tests that ran before it. Running it alone is quicker than running them.
        last = tests[passed : passed + 1]
        fails_alone = passed > LIKELIEST and ending == FAILED and forks.run(last, swap.applied())[0] == FAILED
        control = forks.run_unchanged(last if fails_alone else tests[: passed + 1])
        if control == HUNG:  # the tests need a thread that an import started, which a child lacks
            return
        if control == DONE and ending == HUNG:
            report([mutant["id"], "hung"])
        elif control == DONE:
            killers.add(tests[passed])
            report([mutant["id"], "killed"])

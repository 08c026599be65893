"""For each candidate for removal, finds a retained test for every mutant that the candidate kills."""

from __future__ import annotations

import os
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from sprag_forks import DONE, FAILED, HUNG, Forks, Swap, report


class Prover:
    def __init__(self, forks: Forks, request: dict[str, Any]) -> None:
        self.forks = forks
        self.root: str = os.path.join(request["root"], "")
        self.is_strict: bool = request["is_strict"]
        self.mutants: list[dict[str, Any]] = request["mutants"]
        self.proofs: list[dict[str, Any]] = request["proofs"]
        self.candidates = {proof["test"] for proof in self.proofs}
        self.cleared: set[int] = set()
        # By mutant: the candidates that have it, and whose proofs have not begun.
        self.waiting: dict[int, dict[int, None]] = defaultdict(dict)
        for proof in self.proofs:
            for mutant in proof["mutants"]:
                self.waiting[mutant][proof["test"]] = None
        self.kills: Counter[int] = Counter()
        self.has_hung = False
        # By mutant: whether each test that has run against it failed.
        self.results: dict[int, dict[int, bool]] = defaultdict(dict)

    def prove_all(self) -> None:
        for proof in self.proofs:
            test = proof["test"]
            for mutant in proof["mutants"]:
                self.waiting[mutant].pop(test, None)
            ending = self.forks.run([test], recording(test, self.root))[0]
            if ending == HUNG:  # the tests need a thread that an import started, which a child lacks
                return
            self.forks.controls[(test,)] = ending
            if ending == DONE:
                report({"passed_alone": test})
                if all(self.may_be_removable(test, mutant) for mutant in proof["mutants"]):
                    self.cleared.add(test)
            report({"proof_ended": test})

    def may_be_removable(self, test: int, number: int) -> bool:
        """False only if the test kills the mutant and no other does. What a fork cannot tell is left to Sprag."""
        mutant, results = self.mutants[number], self.results[number]
        has_killer = any(self.can_replace(killer, test) for killer in mutant["killers"])
        # Removal needs at least one kill, so the candidate runs until it has one.
        if results.get(test) is False or (has_killer and self.kills[test]):
            return True
        swap = self.forks.swap_for(mutant)
        if not swap:
            return True
        peers = [peer for peer in mutant["tests"] if self.can_replace(peer, test) and results.get(peer) is not False]
        peers.sort(key=lambda peer: (peer in self.candidates, -self.kills[peer]))
        # The likeliest killer goes first, since its kill serves all candidates.
        first = peers[:1] if self.kills[test] and not self.is_strict else []
        # If the mutant survives this candidate, it may survive the next ones, and a fork costs more than most tests.
        later = [other for other in self.waiting[number] if not (has_killer or other in first or other in results)]
        failed = self.first_failure(number, swap, [test] if self.is_strict else [*first, test, *later])
        if failed in first:
            if self.is_killer(number, swap, peers.pop(0), has_run_first=True):
                return True
            failed = self.first_failure(number, swap, [test])
        if not results.get(test) or has_killer:
            return True
        while peers := [peer for peer in peers if results.get(peer) is not False]:
            failed = self.first_failure(number, swap, peers)
            if failed is None:
                return not all(peer in results for peer in peers)
            if self.is_killer(number, swap, failed, has_run_first=failed == peers[0]):
                return True
            peers.remove(failed)
        return False

    def can_replace(self, peer: int, test: int) -> bool:
        return peer != test and peer not in self.cleared

    def first_failure(self, mutant: int, swap: Swap, tests: list[int]) -> int | None:
        ending, passed = self.forks.run(tests, swap)
        failed = tests[passed] if ending in (FAILED, HUNG) else None
        self.results[mutant].update(dict.fromkeys(tests[:passed], False))
        if failed is not None:
            self.results[mutant][failed] = True
            self.kills[failed] += 1
        self.has_hung = ending == HUNG
        report({"ran": {"mutant": mutant, "passed": tests[:passed], "failed": failed, "has_hung": self.has_hung}})
        return failed

    def is_killer(self, mutant: int, swap: Swap, test: int, has_run_first: bool) -> bool:
        """Whether a test that has just failed does so alone, and passes alone without the mutant."""
        needs_repeat = self.is_strict or self.has_hung or not has_run_first
        if self.forks.run_unchanged([test]) != DONE:
            return False
        if needs_repeat and self.forks.run([test], swap)[0] not in (FAILED, HUNG):
            return False
        self.mutants[mutant]["killers"].append(test)
        report({"killer": {"mutant": mutant, "test": test}})
        return True


@contextmanager
def recording(test: int, root: str) -> Iterator[None]:
    """Reports the repository's lines that a child runs, and the files that it opens."""
    lines: dict[str, set[int]] = defaultdict(set)
    opened: set[str] = set()
    absolute = os.path.abspath  # a test may replace it

    def on_line(frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            lines[frame.f_code.co_filename[len(root) :]].add(frame.f_lineno)
        return on_line

    def on_call(frame: FrameType, *_: object) -> Any:
        file = frame.f_code.co_filename
        return on_line if file.startswith(root) and "site-packages" not in file else None

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect") and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = absolute(os.fsdecode(arguments[0]))
            if path.startswith(root) and not path.endswith(".py"):
                opened.add(path[len(root) :])

    sys.addaudithook(on_event)
    threading.settrace(on_call)
    sys.settrace(on_call)
    yield
    sys.settrace(None)
    report({"alone": {"test": test, "lines": {file: list(ran) for file, ran in lines.items()}, "opened": list(opened)}})

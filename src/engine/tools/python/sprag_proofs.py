"""For each candidate for removal, finds a retained test for every mutant that the candidate kills."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sprag_forks import DONE, FAILED, HUNG, Forks, report
from sprag_reuse import ReusedFork
from sprag_swaps import Swap
from sprag_traces import Trace

GROUP_SIZE = 8


class Prover:
    def __init__(self, forks: Forks, request: dict[str, Any]) -> None:
        self.forks = forks
        self.root: str = os.path.join(request["root"], "")
        self.is_strict: bool = request["is_strict"]
        self.mutants: list[dict[str, Any]] = request["mutants"]
        self.proofs: list[dict[str, Any]] = request["proofs"]
        self.candidates = {proof["test"] for proof in self.proofs}
        self.cleared: set[int] = set()
        # The tests that replace a cleared one, and so will probably stay.
        self.needed: set[int | None] = set()
        self.swaps: dict[int, Swap | None] = {}
        self.kills: Counter[int] = Counter()
        self.has_hung = False
        # By mutant: whether each test that has run against it failed.
        self.results: dict[int, dict[int, bool]] = defaultdict(dict)

    def prove_all(self) -> None:
        for proof in self.proofs:
            test = proof["test"]
            if test in self.needed:
                continue
            if proof["has_run_alone"]:
                self.forks.controls[(test,)] = DONE
                self.prove(test, proof["mutants"])
            else:
                ending = self.forks.run([test], reporting(test, self.root))[0]
                if ending == HUNG:  # the tests need a thread that an import started, which a child lacks
                    return
                if ending == DONE:
                    report({"passed_alone": test})
            report({"proof_ended": test})

    def prove(self, test: int, mutants: list[int]) -> None:
        for number in mutants:
            if number not in self.swaps:
                self.swaps[number] = self.forks.swap_for(self.mutants[number])
                if number in self.forks.unviable:
                    report({"unviable": number})
        self.reused = ReusedFork(self.forks, test, self.swaps, self.root)
        if not self.is_strict:
            self.try_survivors_together(test, mutants)
        if all(self.may_be_removable(test, mutant) for mutant in mutants):
            self.cleared.add(test)
            killers = (self.killer_of(number, test) for number in mutants if self.results[number].get(test, True))
            self.needed.update(killers)
        self.reused.close()

    def try_survivors_together(self, test: int, mutants: list[int]) -> None:
        """Mutants that no test has killed so far will mostly survive this one too."""
        groups: list[dict[tuple[str, int], int]] = []
        for number in mutants:
            swap, results = self.swaps[number], self.results[number]
            if not (swap and swap.codes and results) or any(results.values()) or self.mutants[number]["killers"]:
                continue
            function = min(swap.functions())
            group = next((group for group in groups if len(group) < GROUP_SIZE and function not in group), None)
            if group is None:
                groups.append(group := {})
            group[function] = number
        pending = [list(group.values()) for group in groups]
        while pending:
            numbers = pending.pop()
            if len(numbers) < 2:
                continue
            if self.reused.run(numbers, [test]) != (DONE, 1):
                pending += [numbers[::2], numbers[1::2]]
                continue
            for number in numbers:
                self.results[number][test] = False
                report({"ran": {"mutant": number, "passed": [test], "failed": None, "has_hung": False}})

    def may_be_removable(self, test: int, number: int) -> bool:
        """False only if the test kills the mutant and no other does. What a fork cannot tell is left to Sprag."""
        mutant, results = self.mutants[number], self.results[number]
        has_killer = self.killer_of(number, test) is not None
        # Removal needs at least one kill, so the candidate runs until it has one.
        if results.get(test) is False or (has_killer and self.kills[test]) or not self.swaps[number]:
            return True
        if self.first_failure(number, [test]) is None or has_killer:
            return True
        peers = [peer for peer in mutant["tests"] if self.can_replace(peer, test)]
        peers.sort(key=lambda peer: (peer in self.candidates and peer not in self.needed, -self.kills[peer]))
        while peers := [peer for peer in peers if results.get(peer) is not False]:
            failed = self.first_failure(number, peers)
            if failed is None:
                return not all(peer in results for peer in peers)
            if self.is_killer(number, failed, has_run_first=failed == peers[0]):
                return True
            peers.remove(failed)
        return self.first_failure(number, [test], needs_fresh_fork=True) is None

    def killer_of(self, mutant: int, test: int) -> int | None:
        return next((killer for killer in self.mutants[mutant]["killers"] if self.can_replace(killer, test)), None)

    def can_replace(self, peer: int, test: int) -> bool:
        return peer != test and peer not in self.cleared

    def first_failure(self, mutant: int, tests: list[int], needs_fresh_fork: bool = False) -> int | None:
        result = None if needs_fresh_fork else self.reused.run([mutant], tests)
        is_doubted = self.is_strict and tests == [self.reused.test] and result == (DONE, 1)
        ending, passed = result if result and not is_doubted else self.run_fresh(mutant, tests)
        failed = tests[passed] if ending in (FAILED, HUNG) else None
        self.results[mutant].update(dict.fromkeys(tests[:passed], False))
        if failed is not None:
            self.results[mutant][failed] = True
            self.kills[failed] += 1
        self.has_hung = ending == HUNG
        report({"ran": {"mutant": mutant, "passed": tests[:passed], "failed": failed, "has_hung": self.has_hung}})
        return failed

    def run_fresh(self, mutant: int, tests: list[int]) -> tuple[bytes, int]:
        swap = self.swaps[mutant]
        return self.forks.run(tests, swap.applied()) if swap else (b"", 0)

    def is_killer(self, mutant: int, test: int, has_run_first: bool) -> bool:
        """Whether a test that has just failed does so alone, and passes alone without the mutant."""
        if self.forks.run_unchanged([test]) != DONE:
            return False
        if self.is_strict or self.has_hung or not has_run_first:
            fails_again = not (self.is_strict or self.has_hung) and self.reused.run([mutant], [test]) == (FAILED, 0)
            if not fails_again and self.run_fresh(mutant, [test])[0] not in (FAILED, HUNG):
                return False
        self.mutants[mutant]["killers"].append(test)
        report({"killer": {"mutant": mutant, "test": test}})
        return True


@contextmanager
def reporting(test: int, root: str) -> Iterator[None]:
    trace = Trace(root)
    trace.watch_files()
    with trace.recording():
        yield
    report({"alone": {"test": test, "lines": trace.lines_by_file(), "opened": list(trace.opened)}})

"""Tries many mutants of one test's code in one fork, since a fork costs as much as ten small tests.

Earlier runs may leave state behind. So a failure counts only if the test passes again right after, without the mutant.
And a function that runs differently the second time, as one that fills a cache does, is left to fresh forks.
"""

from __future__ import annotations

import json
import os
from contextlib import ExitStack

from sprag_forks import DONE, FAILED, HUNG, Child, Forks, Send
from sprag_swaps import Swap
from sprag_traces import Trace, recording_calls

DECLINED = b"N"
MAX_STARTS = 20
# A fresh fork confirms each hang that counts, so the wait here can be shorter.
SHARE_OF_STALL = 0.25


class ReusedFork:
    def __init__(self, forks: Forks, test: int, swaps: dict[int, Swap | None], root: str) -> None:
        self.forks, self.test, self.swaps, self.root = forks, test, swaps, root
        self.starts_left = MAX_STARTS
        self.child: Child | None = None
        self.jobs = -1

    def run(self, mutants: list[int], tests: list[int]) -> tuple[bytes, int] | None:
        """Like `Forks.run`, but None if only a fresh fork can tell."""
        child = self.forks.has_all(tests) and (self.child or self.start())
        if not child:
            return None
        try:
            os.write(self.jobs, json.dumps([mutants, tests]).encode() + b"\n")
        except BrokenPipeError:
            self.close()
            return None
        ending, passed = self.forks.watch(child, tests, self.forks.stall_seconds * SHARE_OF_STALL)
        if ending not in (DONE, FAILED, DECLINED):
            self.close(ending)
        return (ending, passed) if ending in (DONE, FAILED, HUNG) else None

    def start(self) -> Child | None:
        if not self.starts_left:
            return None
        self.starts_left -= 1
        jobs, self.jobs = os.pipe()
        self.child = Child(lambda send: self.serve(jobs, send))
        os.close(jobs)
        ending = self.child.receive(2 * self.forks.stall_seconds * len(self.forks.cases[self.test]))
        if ending != DONE:
            self.starts_left = 0
            self.close(ending)
        return self.child

    def close(self, ending: bytes = DONE) -> None:
        if self.child:
            os.close(self.jobs)
            self.child.end(ending)
            self.child = None

    def serve(self, jobs: int, send: Send) -> None:
        """Runs in the child. It returns as soon as its state is in doubt."""
        os.close(self.jobs)
        first, second = Trace(self.root), Trace(self.root)
        for trace in (first, second):
            with trace.recording():
                if self.forks.run_here([self.test])[0] != DONE:
                    return
        repeatable = {function for function, lines in first.lines.items() if second.lines.get(function) == lines}
        send(DONE)
        for job in os.fdopen(jobs, "rb"):
            mutants, tests = json.loads(job)
            swaps = [swap for swap in map(self.swaps.get, mutants) if swap and swap.codes]
            functions = {function for swap in swaps for function in swap.functions()}
            if len(swaps) < len(mutants) or not functions <= repeatable:
                send(DECLINED)
                continue
            with ExitStack() as stack:
                for swap in swaps:
                    stack.enter_context(swap.applied())
                called = stack.enter_context(recording_calls()) if len(swaps) > 1 else functions
                ending, failed = self.forks.run_here(tests, send)
            if failed is not None and self.forks.run_here([failed])[0] != DONE:
                return
            # One mutant may have kept the test from reaching another.
            send(DECLINED if ending == DONE and not functions <= called else ending)

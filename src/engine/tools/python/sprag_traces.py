"""Records the repository's lines that a test runs, and the files that it opens."""

from __future__ import annotations

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class Trace:
    def __init__(self, root: str) -> None:
        self.root = root
        # By each function's file and first line.
        self.lines: dict[tuple[str, int], set[int]] = defaultdict(set)
        self.opened: set[str] = set()

    @contextmanager
    def recording(self) -> Iterator[None]:
        def on_line(frame: FrameType, event: str, _: object) -> Any:
            if event == "line":
                self.lines[frame.f_code.co_filename, frame.f_code.co_firstlineno].add(frame.f_lineno)
            return on_line

        def on_call(frame: FrameType, *_: object) -> Any:
            file = frame.f_code.co_filename
            return on_line if file.startswith(self.root) and "site-packages" not in file else None

        threading.settrace(on_call)
        sys.settrace(on_call)
        yield
        sys.settrace(None)
        threading.settrace(None)  # type: ignore[arg-type, unused-ignore]

    def watch_files(self) -> None:
        """Lasts until the process ends."""
        absolute = os.path.abspath  # a test may replace it

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in ("open", "sqlite3.connect") and isinstance(arguments[0], (str, bytes, os.PathLike)):
                path = absolute(os.fsdecode(arguments[0]))
                if path.startswith(self.root) and not path.endswith(".py"):
                    self.opened.add(path[len(self.root) :])

        sys.addaudithook(on_event)

    def lines_by_file(self) -> dict[str, list[int]]:
        files: dict[str, list[int]] = defaultdict(list)
        for (file, _), lines in self.lines.items():
            files[file[len(self.root) :]].extend(lines)
        return files


@contextmanager
def recording_calls() -> Iterator[set[tuple[str, int]]]:
    """Yields a set that receives the file and first line of each function that this thread calls."""
    called: set[tuple[str, int]] = set()
    sys.settrace(lambda frame, *_: called.add((frame.f_code.co_filename, frame.f_code.co_firstlineno)))
    yield called
    sys.settrace(None)

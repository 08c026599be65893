"""Loaded into every Python process. Reports which of the wanted lines run, each as soon as it first does.

The wanted files are compiled with a call before each wanted statement. That costs nearly nothing, and leaves the trace
function to the project's own coverage tool. Only a file that is run in another way, such as a script, is traced.
"""

from __future__ import annotations

import ast
import builtins
import filecmp
import json
import os
import sys
import threading
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

PROBE = "__sprag_ran__"
ROOT = os.path.realpath(os.environ["SPRAG_ROOT"]) + os.sep
REPORT = os.path.join(os.environ["SPRAG_RECORDINGS"], f"{os.getpid()}.jsonl")
with open(os.environ["SPRAG_LINES"], encoding="utf-8") as listing:
    WANTED: dict[str, list[int]] = json.load(listing)
NAMES = {os.path.basename(file) for file in WANTED}

# Tests may replace any of these.
_dumps, _open, _write, _close, _realpath = json.dumps, os.open, os.write, os.close, os.path.realpath
_get_code = SourceFileLoader.get_code
_reported: set[tuple[str, int]] = set()
_probed: set[CodeType] = set()
_traced: dict[str, str] = {}


def emit(kind: str, file: str, lines: list[int]) -> None:
    """Opens the report each time, since a process may close all its files."""
    report = _open(REPORT, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    _write(report, _dumps({"kind": kind, "file": file, "lines": lines}).encode() + b"\n")
    _close(report)


def ran(file: str, line: int) -> None:
    if (file, line) not in _reported:
        _reported.add((file, line))
        emit("ran", file, [line])


def wanted_file(path: str) -> str | None:
    if path.rpartition(os.sep)[2] not in NAMES:
        return None
    whole = _realpath(path)
    if whole.startswith(ROOT) and whole[len(ROOT) :] in WANTED:
        return whole[len(ROOT) :]
    # The tests may import the project from where it was installed.
    module = whole.partition(f"{os.sep}site-packages{os.sep}")[2]
    copies = [file for file in WANTED if module and f"/{file}".endswith(f"/{module}")]
    return next((file for file in copies if filecmp.cmp(whole, ROOT + file, shallow=False)), None)


def does_nothing(statement: ast.stmt) -> bool:
    """Whether it compiles to nothing, or must stay first in its block."""
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
    return is_constant or is_future or isinstance(statement, (ast.Global, ast.Nonlocal))


def add_probes(tree: ast.Module, file: str) -> None:
    wanted = set(WANTED[file])
    executable: set[int] = set()

    def probes(lines: list[int], before: ast.stmt) -> list[ast.stmt]:
        found = []
        for line in wanted.intersection(lines):
            call = ast.parse(f"{PROBE}({file!r}, {line})").body[0]
            for node in ast.walk(call):
                for position, value in {"lineno": before.lineno, "col_offset": 0}.items():
                    vars(node).update({position: value, f"end_{position}": value})
            found.append(call)
            executable.add(line)
        return found

    for node in list(ast.walk(tree)):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if not isinstance(block, list):
                continue
            # An `except` or `case` line has run once its block is entered.
            header: Any = node if isinstance(node, ast.ExceptHandler) else getattr(node, "pattern", None)
            probed = probes([header.lineno], block[0]) if header else []
            for statement in block:
                decorators = getattr(statement, "decorator_list", [])
                if not does_nothing(statement):
                    probed += probes([statement.lineno, *(mark.lineno for mark in decorators)], statement)
                probed.append(statement)
            setattr(node, field, probed)
    emit("executable", file, sorted(executable))


def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
    """The code with probes is neither read from the bytecode cache nor written to it."""
    path = str(loader.get_filename(fullname))
    file = wanted_file(path)
    if file is None:
        return _get_code(loader, fullname)
    tree = compile(loader.get_data(path), path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    add_probes(tree, file)
    code = loader.source_to_code(tree, path)
    _probed.add(code)
    return code


def trace(frame: FrameType, event: str, _: object) -> Any:
    file = _traced.get(frame.f_code.co_filename)
    if file and event == "line":
        ran(file, frame.f_lineno)
    return trace if file else None


def starts_python_unseen(command: Any, environment: Any) -> bool:
    """Whether a child process may run the project's code without this recorder."""
    variables = os.environ if environment is None else environment
    if "SPRAG_LINES" in variables and os.path.dirname(__file__) in str(variables.get("PYTHONPATH")):
        return False
    words = str(command)
    return "python" in words or ".py" in words or sys.prefix in words


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen" and starts_python_unseen(arguments[1], arguments[3]):
        for wanted in WANTED:
            emit("unmeasured", wanted, [])
    code = arguments[0] if event == "exec" else None
    file = wanted_file(code.co_filename) if isinstance(code, CodeType) and code not in _probed else None
    if code is None or file is None:
        return
    if sys.gettrace() not in (None, trace):
        return emit("unmeasured", file, [])
    with open(code.co_filename, "rb") as source:
        add_probes(ast.parse(source.read()), file)
    _traced[code.co_filename] = file
    threading.settrace(trace)
    sys.settrace(trace)


setattr(builtins, PROBE, ran)
# Warnings skip the frames of files named so when they look for the importer.
get_code.__code__ = get_code.__code__.replace(co_filename="<sprag importlib._bootstrap>")
SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
sys.addaudithook(audit)
emit("attached", "", [])

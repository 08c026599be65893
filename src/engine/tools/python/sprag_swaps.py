"""Gives a mutant's code to the functions of a process that has already imported them."""

from __future__ import annotations

import ast
import gc
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any


def loaded_functions(files: set[str]) -> dict[str, list[FunctionType]]:
    functions: dict[str, list[FunctionType]] = {file: [] for file in files}
    for candidate in gc.get_objects():
        if type(candidate) is FunctionType:
            functions.get(os.path.abspath(candidate.__code__.co_filename), []).append(candidate)
    return functions


class Source:
    def __init__(self, file: str, text: str, functions: list[FunctionType]) -> None:
        self.file = file
        self.text = text.encode()
        self.functions = functions
        self.is_loaded = any(getattr(module, "__dict__", {}).get("__file__") == file for module in loaded_modules())
        with open(file, "rb") as source:
            codes = list(nested(compile(source.read(), file, "exec", dont_inherit=True)))
        self.codes = {place_of(code): code for code in codes}
        self.copies = Counter(place_of(code) for code in codes)


class Swap:
    def __init__(self, source: Source, mutant: dict[str, Any]) -> None:
        self.source, self.mutant = source, mutant
        new = {place_of(code): code for code in nested(self.module())}
        lost = {
            place: set(code.co_freevars) - set(new[place].co_freevars)
            for place, code in source.codes.items()
            if place in new and place[1] <= mutant["line"]
        }
        if any(lost.values()):
            new = {place_of(code): code for code in nested(self.module(lost))}
        self.codes: list[tuple[FunctionType, CodeType]] = []
        for function in source.functions:
            place = place_of(function.__code__)
            # The mutant may have fewer lines, which moves the functions after it.
            if function.__code__.co_firstlineno > mutant["line"] or source.codes[place] == new[place]:
                continue
            if source.copies[place] > 1 or function.__code__ != source.codes[place]:
                raise LookupError(f"{function.__qualname__} is not the code that its file holds")
            if new[place].co_freevars != function.__code__.co_freevars:
                raise LookupError(f"the mutant of {function.__qualname__} needs another closure")
            self.codes.append((function, new[place]))
        if source.is_loaded and not self.codes:
            raise LookupError("no loaded function has the mutant")

    def module(self, kept_variables: dict[tuple[str, int], set[str]] | None = None) -> CodeType:
        """Compiled each time, since thousands of mutants would not fit in memory."""
        text, mutant = self.source.text, self.mutant
        mutated = text[: mutant["start"]] + mutant["text"].encode() + text[mutant["end"] :]
        tree = with_mentions(ast.parse(mutated), kept_variables) if kept_variables else mutated
        return compile(tree, self.source.file, "exec", dont_inherit=True)

    def functions(self) -> list[tuple[str, int]]:
        """The file and first line of each loaded function that it changes."""
        return [(self.source.file, code.co_firstlineno) for _, code in self.codes]

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Gives the mutant's code to the loaded functions and to later imports."""
        get_code = SourceFileLoader.get_code

        def get_mutated_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self.module() if os.path.abspath(loader.path) == self.source.file else get_code(loader, name)

        originals = [(function, function.__code__) for function, _ in self.codes]
        for function, code in self.codes:
            function.__code__ = code
        SourceFileLoader.get_code = get_mutated_code  # type: ignore[method-assign, assignment]
        yield
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign]
        for function, code in originals:
            function.__code__ = code


def with_mentions(tree: ast.Module, variables: dict[tuple[str, int], set[str]]) -> ast.Module:
    """A function's closure cannot change, so code that never runs must mention the variables that a mutant drops."""
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first_line = min(part.lineno for part in [node, *node.decorator_list])
            node.body += [ast.parse(f"if 0: {name}").body[0] for name in variables.get((node.name, first_line), ())]
    return tree


def loaded_modules() -> list[object]:
    """Without proxies, which may import something when they are looked at."""
    return [module for module in sys.modules.values() if type(module) is type(sys)]


def nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def place_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno

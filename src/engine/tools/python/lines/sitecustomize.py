"""Python runs this at start-up. It loads the line recorder, and then the `sitecustomize` that it hides, if any."""

import importlib
import os
import sys


def load_hidden_namesake() -> None:
    own, search_path = sys.modules.pop(__name__), sys.path[:]
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    try:
        importlib.import_module(__name__)
    except ImportError:
        pass
    finally:
        sys.path[:0] = [folder for folder in search_path if folder == os.path.dirname(__file__)]
        sys.modules.setdefault(__name__, own)


# A test may start Python with only some of its variables, or start an older Python.
if "SPRAG_LINES" in os.environ and hasattr(sys, "addaudithook"):
    importlib.import_module("sprag_lines")
load_hidden_namesake()

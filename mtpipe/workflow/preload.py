"""What the fork server imports, once for all local workers. Importing it changes the process, so nothing else does."""

import gc
import os
import signal
from importlib import import_module

lazy from mtpipe.stages.graph import NAMES  # not until Ctrl-C is handled and the collector is off

# Ctrl-C reaches the whole process group, and the driver ends the workers. SIG_IGN would pass on to external parsers.
signal.signal(signal.SIGINT, lambda *_: None)


def _load() -> None:
    gc.disable()
    for module in ("distributed", "pandas", "mtpipe.workflow.tasks", *(f"mtpipe.stages.{name}" for name in NAMES)):
        import_module(module)
    import_module("numba.core.registry").cpu_target.target_context.refresh()  # or each worker's first kernel does
    for name in ("PYTHONPATH", "PYTHONSAFEPATH"):  # they were for these imports, not for an external parser
        os.environ.pop(name, None)
    gc.freeze()  # so that collections in the workers neither visit nor copy these pages
    gc.enable()


_load()

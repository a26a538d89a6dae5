"""What job scripts call: `work ORDER SECONDS`, or `sweep FOLDER`."""

import json
import os
import sys
import time
import traceback
from pathlib import Path

from mtpipe.core.errors import MtpipeError
lazy from mtpipe.workflow.cluster import start_fork_server
lazy from mtpipe.workflow.grid.records import RunFolder
lazy from mtpipe.workflow.grid.worker import work


def _main(command: str, argument: str, elapsed: str = "0") -> None:
    started = time.time() - int(elapsed)
    if command == "sweep":
        RunFolder(Path(argument)).sweep()
        return
    start_fork_server()
    work(json.loads(argument), started)


if __name__ == "__main__":
    status = 1
    try:
        _main(*sys.argv[1:])
        status = 0
    except (MtpipeError, OSError) as error:
        print(f"mtpipe: {error}")
    except Exception:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(status)  # Dask's exit handlers would wait for workers that are gone

"""What job scripts call: `work ORDER SECONDS`, or `sweep FOLDER`."""

import json
import os
import sys
import time
import traceback
from pathlib import Path

from mtpipe.core.errors import MtpipeError


def _main(command: str, argument: str, elapsed: str = "0") -> None:
    started = time.time() - int(elapsed)
    if command == "sweep":
        from mtpipe.workflow.grid.records import RunFolder

        RunFolder(Path(argument)).sweep()
        return
    from mtpipe.workflow.cluster import start_fork_server

    start_fork_server()
    from mtpipe.workflow.grid.worker import work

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

"""The `mtpipe` command: which commands there are, and how they end."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from mtpipe.cli import (
    automata,
    clean,
    cluster,
    combine,
    compare,
    data,
    explain,
    export,
    parse,
    rules,
    run,
    score,
    status,
    tag,
    translate,
)
from mtpipe.core.errors import InputError, MtpipeError

_NEW_OBJECTS = 100_000  # between collections; at the default, they take a fifth of the time of importing

app = App(
    name="mtpipe",
    help="Syntax-based statistical machine translation, from parallel text to a tuned translator.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(run.demo, run.train, run.run, run.submit, status.status, cluster.logs, cluster.cancel, clean.clean),
    *(translate.translate, compare.compare, combine.combine, export.export, rules.rules, tag.tag),
    *(parse.parse, parse.train_parser, parse.train_tagger),
)
for _place, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_place)
for _place, _group in enumerate((explain.app, score.app, automata.app, data.data, cluster.app), len(_COMMANDS)):
    _group.sort_key = _place
    app.command(_group)


class _Messages(logging.Handler):
    """Writes to whatever stderr is now: progress bars replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def execute(arguments: Sequence[str]) -> int:
    """Runs a command and returns its exit status."""
    logger, messages = logging.getLogger("mtpipe"), _Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(messages)
    try:
        app(list(arguments), exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        print(f"mtpipe: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
        return 1
    except (MtpipeError, OSError) as error:
        print(f"mtpipe: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mtpipe: interrupted.", file=sys.stderr)
        return 1
    finally:
        logger.removeHandler(messages)
    return 0


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    gc.set_threshold(_NEW_OBJECTS)
    status = execute(sys.argv[1:])
    gc.freeze()  # or Python spends a last third of a second collecting the modules
    sys.exit(status)

"""The `mtpipe` command: which commands there are, and how they end."""

import gc
import logging
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any, Literal

from cyclopts import App, CycloptsError, Group, Parameter, UnusedCliTokensError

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
from mtpipe.cli.examples import EXAMPLES
from mtpipe.core.address_space import out_of_memory, restrain_libraries
from mtpipe.core.errors import InputError, MtpipeError

_NEW_OBJECTS = 100_000  # between collections; at the default, they take a fifth of the time of importing

app = App(
    name="mtpipe",
    help="Syntax-based statistical machine translation, from parallel text to a tuned translator.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that makes Tab complete commands, options, stages and settings.

    Parameters
    ----------
    shell
        Put its example in ~/.bashrc or ~/.zshrc, or for fish run it once.
    """
    print(app.generate_completion(shell=shell))


_COMMANDS: dict[str, tuple[Any, ...]] = {
    "Training": (run.demo, run.train, run.run, status.status, compare.compare, combine.combine, clean.clean),
    "Using a model": (translate.translate, explain.app, rules.rules, tag.tag, export.export),
    "On a cluster": (run.submit, cluster.logs, cluster.cancel, cluster.app),
    "Tools": (score.app, data.app, parse.parse, parse.train_parser, tag.train_tagger, automata.app, completion),
}
for _title, _commands in _COMMANDS.items():
    _group = Group.create_ordered(_title)
    for _place, _command in enumerate(_commands):
        if isinstance(_command, App):
            _command.group, _command.sort_key = _group, _place
            app.command(_command)
        else:
            app.command(_command, group=_group, sort_key=_place)
app["--help"].group = app["--version"].group = _group
for _name, _lines in EXAMPLES.items():
    reduce(getitem, _name.split(), app).help_epilogue = "Examples:" + "".join(f"  \n`{line}`" for line in _lines)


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
    except CycloptsError as error:
        too_many = isinstance(error, UnusedCliTokensError) and shlex.join(error.unused_tokens or ())
        fault = f"There are too many arguments: {too_many}. Put quotes round text with spaces." if too_many else error
        print(f"mtpipe: {fault} See: mtpipe", *error.command_chain or (), "--help", file=sys.stderr)
        return 2
    except InputError as error:
        print(f"mtpipe: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
        return 1
    except (MtpipeError, OSError) as error:
        print(f"mtpipe: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print(f"mtpipe: {out_of_memory()}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mtpipe: interrupted.", file=sys.stderr)
        return 1
    finally:
        logger.removeHandler(messages)
    return 0


def main() -> None:
    restrain_libraries()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    gc.set_threshold(_NEW_OBJECTS)
    status = execute(sys.argv[1:])
    gc.freeze()  # or Python spends a last third of a second collecting the modules
    sys.exit(status)

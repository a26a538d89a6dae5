"""Taking in a language model that the user brings."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from mtpipe.core.errors import InputError
from mtpipe.core.settings.lm import MAX_ORDER
from mtpipe.lm.bridge import build_binary, is_binary, open_model
from mtpipe.text.opening import DAMAGE, opened

_HEAD, _ORDER_AT = 1 << 16, 88  # bytes that hold either kind of header, and the place of the order in a binary's


def check_order(given: str) -> None:
    """From the header alone, so that a run can be refused before it trains anything."""
    with suppress(*DAMAGE), opened(given) as file:  # take_in names any damage
        head = file.read(_HEAD)
        if head.startswith(b"mmap lm"):
            orders = list(head[_ORDER_AT:][:1])
        elif not (orders := list(map(int, re.findall(rb"(?m)^ngram (\d{1,9})=", head)))):
            raise InputError(f"{given} does not start as a language model does. Give lm.file an ARPA or KenLM file.")
        if (order := max(orders, default=0)) > MAX_ORDER:
            raise InputError(
                f"{given} has order {order}, and KenLM is built for up to {MAX_ORDER}. Give lm.file a lower order."
            )


def take_in(given: str, arpa: Path, binary: Path) -> int:
    """Makes `binary` from an ARPA file or a KenLM binary, and `arpa` too from the former. Returns the model's order."""
    try:
        with opened(given) as source, arpa.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except DAMAGE as error:
        raise InputError(f"{given} cannot be read ({error}). Check lm.file, or copy the file again.") from None
    try:
        if is_binary(arpa):
            arpa.rename(binary)
        else:
            build_binary(arpa, binary)
        return int(open_model(binary).order)
    except InputError as error:
        raise InputError(str(error).replace(str(arpa), given).replace(str(binary), given)) from None

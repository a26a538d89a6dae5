"""One run at a time on an object store, which has no locks.

- Leases are numbered files, and the highest counts. A store lets just one of those who ask create the next one.
- Its holder renews it. It is free once it has expired, or at once if its holder was on this node and has died.
- A holder that was too slow to renew finds a higher number, and stops before it publishes anything more.
"""

import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from mtpipe.core.errors import MtpipeError
from mtpipe.core.remote import RemotePath, node_scratch

TERM_S = 60.0  # far more than the clocks of two machines differ
_RENEWALS = 6  # in a term
_POLL_S = 1.0


class Lease:
    def __init__(self, folder: RemotePath) -> None:
        self._folder, self._holder, self._number = folder, uuid.uuid4().hex, -1

    def _highest(self) -> int:
        return max((int(path.name) for path in self._folder.glob("[0-9]*")), default=0)

    def _in_force(self, number: int) -> bool:
        try:
            lease = json.loads((self._folder / str(number)).read_bytes())
        except FileNotFoundError, ValueError:
            return False
        if (sign_of_life := node_scratch("holders") / uuid.UUID(lease["holder"]).hex).exists():
            with suppress(Timeout), FileLock(sign_of_life, blocking=False):
                return False
        return bool(lease["until"] > time.time())

    def is_taken(self) -> bool:
        return self._in_force(self._highest())

    def check(self) -> None:
        if self._highest() != self._number:
            raise MtpipeError(f"Another run has taken over {self._folder.parent}, as this one was out of touch.")

    def _write(self, term: float, mode: str = "overwrite") -> None:
        lease = {"holder": self._holder, "until": time.time() + term}
        (self._folder / str(self._number)).write_bytes(json.dumps(lease).encode(), mode)

    def _take(self) -> bool:
        self._number = self._highest() + 1
        if self._in_force(self._number - 1):
            return False
        try:
            self._write(TERM_S, "create")
        except OSError:  # stores differ in how they say that it exists
            if self._highest() < self._number:
                raise
            return False
        (self._folder / str(self._number - 1)).remove()
        return self._highest() == self._number  # this number may have been used and removed since it was chosen

    def _renew(self, ended: threading.Event) -> None:
        while not ended.wait(TERM_S / _RENEWALS):
            with suppress(OSError):
                self._write(TERM_S)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Waits for its turn."""
        ended = threading.Event()
        renewer = threading.Thread(target=self._renew, args=[ended], daemon=True)
        with FileLock(node_scratch("holders") / self._holder):
            while not self._take():
                time.sleep(_POLL_S)
            renewer.start()
            try:
                yield
            finally:
                ended.set()
                renewer.join()
                with suppress(OSError):
                    self._write(-TERM_S)

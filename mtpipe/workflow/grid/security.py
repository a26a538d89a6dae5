"""The key that is made for one run. Scheduler, workers and driver accept only a peer that has it."""

import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Security

from mtpipe.core.errors import InputError

_CERTIFICATE = "-----BEGIN CERTIFICATE-----"


def _leaving_no_error(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(socket: ssl.SSLSocket, *arguments: Any) -> Any:
        try:
            return method(socket, *arguments)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):
                with suppress(ssl.SSLError):  # Python empties OpenSSL's queue of errors as it raises one of these
                    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
            raise

    return call


class _Socket(ssl.SSLSocket):
    """Python leaves a broken pipe in OpenSSL's queue, and blames it on the thread's next connection (gh-148594).

    So one worker's end would cut the scheduler off from another worker, or from the driver.
    """

    read = _leaving_no_error(ssl.SSLSocket.read)
    send = _leaving_no_error(ssl.SSLSocket.send)
    do_handshake = _leaving_no_error(ssl.SSLSocket.do_handshake)


class _Security(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_own_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_own_sockets(super().get_listen_args(role))


def _with_own_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments


def make_key(path: Path) -> str:
    """Writes a private key and its certificate to a new file that only this user can read, and returns them."""
    temporary = Security.temporary()
    pem = str(temporary.tls_worker_key + temporary.tls_worker_cert)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        if os.fstat(file.fileno()).st_mode & 0o077:
            raise InputError(f"{path.parent} cannot keep a key from other users. Choose a --workdir on another disk.")
        file.write(pem)
    return pem


def security_of(pem: str) -> Any:
    start = pem.index(_CERTIFICATE)
    parts = {"key": pem[:start], "cert": pem[start:]}
    roles = {f"tls_{role}_{part}": parts[part] for role in ("client", "scheduler", "worker") for part in parts}
    return _Security(require_encryption=True, tls_ca_file=parts["cert"], **roles)

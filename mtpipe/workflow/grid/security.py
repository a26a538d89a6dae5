"""The key that is made for one run. Scheduler, workers and driver accept only a peer that has it."""

import os
from pathlib import Path
from typing import Any

from distributed import Security

from mtpipe.core.errors import InputError

_CERTIFICATE = "-----BEGIN CERTIFICATE-----"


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
    return Security(require_encryption=True, tls_ca_file=parts["cert"], **roles)

"""A real S3-compatible server, SeaweedFS, with dummy credentials."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

KEY, SECRET, BUCKET = "dummy-key", "dummy-secret", "mtpipe"
_SERVERS = ("master", "volume", "filer", "s3")
_FIRST_WRITE = f"""
import contextlib, s3fs, time
store = s3fs.S3FileSystem(config_kwargs=dict(retries=dict(max_attempts=0)))
while True:
    with contextlib.suppress(Exception):
        store.makedirs("{BUCKET}", exist_ok=True)
        store.pipe_file("{BUCKET}/first", bytes(10_000))
        break
    time.sleep(0.1)
"""


def environment(endpoint):
    """What makes s3fs use this server and these credentials, and look for no others."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "no_proxy": "*",
        "NO_PROXY": "*",
    }


def weed():
    pytest.importorskip("s3fs")
    return os.environ.get("MTPIPE_WEED") or shutil.which("weed") or pytest.skip("needs SeaweedFS's weed on PATH")


@contextmanager
def running(*command, **options):
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def works(*command):
    return bool(shutil.which(command[0])) and not subprocess.run(command).returncode


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def s3_server(folder, address="127.0.0.1", prefix=()):
    """Yields the endpoint once the bucket takes writes. `prefix` is a command that the server is run under."""
    folder.mkdir(exist_ok=True)
    user = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{server}.port{kind}" for server in _SERVERS for kind in ("", ".grpc")]
    ports = dict(zip(names, _free_ports(len(names)), strict=True))
    options = ports | {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.ip.bind": address}
    options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 256, "volume.max": 32}
    options |= {"s3.config": folder / "users.json", "s3.port.iceberg": 0, "s3.iam": "false"}
    options |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
    command = [*prefix, weed(), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("w") as log, running(*command, cwd=folder, stdout=log, stderr=log):
        endpoint = f"http://{address}:{ports['s3.port']}"
        first = [*prefix, sys.executable, "-c", _FIRST_WRITE]
        subprocess.run(first, env=os.environ | environment(endpoint), check=True, timeout=180)
        yield endpoint

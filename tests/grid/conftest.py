import os
import shutil
import socket
import subprocess
import sys
from getpass import getuser
from pathlib import Path

import pytest

import mtpipe
from tests.projects import WORKFLOW, wait_for, write_project

ROOT = Path(__file__).parents[2]
# A parser that waits for as long as the file `hold` is there, and says so.
PARSER = """
import pathlib, sys, time
folder = pathlib.Path(__file__).parent
while (folder / "hold").exists():
    (folder / "held").touch()
    time.sleep(0.05)
for line in sys.stdin:
    print("(S", *(f"(W {word})" for word in line.split()), ")")
"""


def program(name, package):
    if not (path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"needs {name}, from Debian's {package}")
    return path


@pytest.fixture(scope="session")
def _slurm():
    for name in ("slurmctld", "slurmd", "sbatch", "munged"):
        program(name, "slurmctld, slurmd, slurm-client and munge")
    command = [ROOT / "cluster" / "with-slurm", "sh", "-c", 'echo "$SLURM_CONF"; cat']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        configuration = server.stdout.readline().strip()
        assert configuration, "Slurm did not start"
        yield configuration


@pytest.fixture
def slurm(_slurm, monkeypatch):
    """A Slurm of the tests' own. Gives a function that lists the states of its jobs."""
    monkeypatch.setenv("SLURM_CONF", _slurm)
    yield lambda: sorted(subprocess.check_output(["squeue", "--noheader", "--format=%T"], text=True).split())
    subprocess.run(["scancel", "--partition=trial"], check=True)


@pytest.fixture
def sshd(tmp_path):
    """An SSH server on loopback that knows one new key. Gives a configuration file in which it is the host `node`."""
    server = program("sshd", "openssh-server")
    if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
        pytest.skip("as root, sshd needs the folder /run/sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "config").write_text(
        f"Host node\nHostName 127.0.0.1\nPort {port}\nUser {getuser()}\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"IdentityFile {tmp_path}/user\nUserKnownHostsFile {tmp_path}/known\n"
    )
    (tmp_path / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        f"PidFile {tmp_path}/pid\nStrictModes no\nAuthenticationMethods publickey\n"
    )
    with subprocess.Popen([server, "-D", "-f", tmp_path / "sshd", "-E", tmp_path / "sshd.log"]) as process:
        try:
            wait_for((tmp_path / "pid").exists, 20)
            yield tmp_path / "config"
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


def _write_project(folder):
    workflow = write_project(folder)
    (folder / "parser.py").write_text(PARSER)
    workflow.write_text(f"{WORKFLOW}[parse]\ncommand = [{sys.executable!r}, 'parser.py']\n")
    return workflow


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, client):
    """The work directory of a local run of `workflow`."""
    folder = tmp_path_factory.mktemp("undisturbed")
    mtpipe.run(_write_project(folder), folder / "work", cluster=client)
    return folder / "work"


@pytest.fixture
def workflow(tmp_path):
    """A small one, in a folder whose name a script or a directive could take for syntax."""
    return _write_project(tmp_path / 'it\'s "$(touch pwned)" $HOME `id` %j \\ é\n#SBATCH --hold')

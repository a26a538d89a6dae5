import pickle
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from mtpipe.workflow.grid.security import make_key, security_of


def connected(security):
    listening, calling = socket.socketpair()
    server, client = (
        arguments["ssl_context"]
        for arguments in (security.get_listen_args("scheduler"), security.get_connection_args("worker"))
    )
    with ThreadPoolExecutor(1) as thread:
        accepted = thread.submit(server.wrap_socket, listening, server_side=True)
        return client.wrap_socket(calling), accepted.result()


def test_one_broken_connection_does_not_break_another(tmp_path):
    security = pickle.loads(pickle.dumps(security_of(make_key(tmp_path / "key"))))  # as a nanny sends it to its worker
    (gone, broken), (worker, healthy) = connected(security), connected(security)
    with broken, worker, healthy:
        gone.close()
        with pytest.raises(BrokenPipeError):
            broken.send(b"task")
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv(4)
        worker.send(b"done")
        assert healthy.recv(4) == b"done"

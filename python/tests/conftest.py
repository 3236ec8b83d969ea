"""One real Tender for all tests. Its cluster is a process apart, so that tasks outlive a restart of the services."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from processes import Gate, Process
from proxy import Proxy
from tender import Client


class Stack:
    def __init__(self, directory, *flags):
        self._directory, self._flags = directory, flags
        self.start()

    def start(self):
        self.process = Process(
            self._directory / "dev.log", "tender", "dev", "--listen", "127.0.0.1:0", "--data", self._directory / "dev", *self._flags
        )
        self.address = self.process.says(r"ready at (\S+)\. ")[1]


@contextlib.contextmanager
def reachable_directory():
    """As root, Postgres runs as nobody, who cannot enter pytest's own directories."""
    with tempfile.TemporaryDirectory(prefix="tender-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developers():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("TENDER_", "AIRFLOW", "SNAKEMAKE_"))]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def stack():
    with reachable_directory() as directory, contextlib.ExitStack() as running:
        agent = "cpus:64;mem:256000;disk:2000000;gpus:2"
        cluster = Process(
            directory / "cluster.log", "tender", "cluster", "--listen", "127.0.0.1:0", "--data", directory / "cluster", "--agent", agent
        )
        running.callback(cluster.stop)
        master = cluster.says(r"127\.0\.0\.1:\d+")[0]
        stack = Stack(directory, "--mesos", f"http://{master}", "--max-upload", "4MiB", "--rest-for", "0")
        running.callback(lambda: stack.process.stop())
        subprocess.run(["tender", "queue", "set", "film", "--server", stack.address], check=True)
        yield stack


@pytest.fixture(scope="session")
def guarded():
    """A Tender that knows ada and bob, and takes five calls a second from each. Their token files are in its `tokens`."""
    with reachable_directory() as directory:
        hashes = {name: subprocess.check_output(["tender", "token", directory / name], text=True).strip() for name in ("ada", "bob")}
        users = [f'{{name: {name}, role: submitter, queues: [default], tokens: ["{digest}"]}}' for name, digest in hashes.items()]
        (directory / "access.yaml").write_text(f"users: [{', '.join(users)}]")
        stack = Stack(directory, "--access-file", directory / "access.yaml", "--rate-limit", "5")
        stack.tokens = directory
        yield stack
        stack.process.stop()


@pytest.fixture(scope="session")
def _session_proxy(stack):
    with Proxy(stack) as proxy:
        yield proxy


@pytest.fixture
def proxy(_session_proxy):
    _session_proxy.faults, _session_proxy.requests = [], []
    return _session_proxy


@pytest.fixture
def client(proxy):
    return Client(proxy.address)


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()

"""Starts programs, and waits for conditions."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

DEADLINE = 180


def until(condition):
    """Returns the condition's first true value."""
    end = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.1)
    return value


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, log: Path, *args, **options):
        self._log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(args, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True, **options)

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def says(self, pattern):
        def found():
            running = self.popen.poll() is None
            match = re.search(pattern, self.output)
            assert match or running, self.output
            return match

        return until(found)

    def exits(self, code):
        assert self.popen.wait(DEADLINE) == code, self.output
        return self.output

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        self.popen.wait(DEADLINE)

    def kill_group(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait(DEADLINE)


class Gate:
    """A directory in which a command counts its runs, and waits until the test gives it an exit code."""

    SCRIPT = 'echo run >> "$GATE/runs"; until [ -e "$GATE/code" ]; do sleep 0.1; done; (exit $(cat "$GATE/code"))'

    def __init__(self, directory: Path):
        self.directory = directory
        self.env = {"GATE": str(directory)}
        directory.mkdir()
        (directory / "runs").touch()

    @property
    def runs(self):
        return len((self.directory / "runs").read_text().split())

    def open(self, code=0):
        (self.directory / "next").write_text(str(code))
        (self.directory / "next").replace(self.directory / "code")

    def close(self):
        (self.directory / "code").unlink()

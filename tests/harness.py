"""Drives the real binaries, with a socket, a store and a TMPDIR of the test's own."""

import contextlib
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TRACKD_BUILD", ROOT / "build" / "check")).resolve()
TRACKCTL, TRACKD = BUILD / "bin" / "trackctl", BUILD / "bin" / "trackd"
SHIM = BUILD / "lib" / "libtrack.so"
RELEASED = ROOT / "build" / "released"
TESTING = BUILD / "testing"
WORKLOAD, SERVE = TESTING / "workload", TESTING / "serve"

# The runtime of a sanitized build, which programs that were built without it must preload.
SANITIZER_RUNTIME = os.environ.get("TRACKD_SANITIZER_RUNTIME")
DEADLINE_S = 300


class NoSessionError(AssertionError):
    """A job is running before the daemon has heard of it, so wait_until asks again."""


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while True:
        with contextlib.suppress(NoSessionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)


def has_exited(pid):
    """The main thread is a zombie while the others still hold the files, so they are counted."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return True
    state, threads = fields[0], int(fields[17])
    return state in "ZX" and threads <= 1


def frame(text):
    """Encoded by protobuf's own compiler, not by the code under test."""
    command = ["protoc-c", "--encode=track.Frame", "wire.proto"]
    body = subprocess.check_output(command, input=text.encode(), cwd=ROOT / "proto")
    return struct.pack(">I", len(body)) + body


class Track:
    def __init__(self, **variables):
        self.root = Path(tempfile.mkdtemp(prefix="trackd-", dir="/tmp"))  # short, for the socket
        # Tests run side by side, and programs keep fixed names there: mpirun, as it ends, removes
        # the folder that another is making.
        self.temporary = Path(tempfile.mkdtemp(prefix="trackd-tmp-", dir="/tmp"))
        self.temporary.chmod(0o1777)  # some tests act as other users
        self.directory = self.root / "d"
        self.socket = self.directory / "trackd.sock"
        self.trackctl = TRACKCTL
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TRACK_") and name not in ("RANK", "COLUMNS", "LD_PRELOAD")
        }
        helpers = [ROOT / "tests/programs", ROOT / "tests/standin", ROOT / "docs/examples"]
        inherited = os.environ.get("PYTHONPATH", "").split(":")
        self.env["PYTHONPATH"] = ":".join(map(str, filter(None, helpers + inherited)))
        self.env.update(TRACK_DIR=str(self.directory), TMPDIR=str(self.temporary), **variables)
        self.started = []

    def close(self):
        errors = ""
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                errors += process.communicate()[1]
        if self.socket.is_socket() and "TRACK_SOCKET" not in self.env:
            self.stop_daemon()
        log = self.directory / "trackd.log"
        logged = errors + (log.read_text() if log.exists() else "")
        shutil.rmtree(self.root)
        shutil.rmtree(self.temporary, ignore_errors=True)  # a job's orphans may still be in it
        assert "Sanitizer" not in logged, logged
        assert "runtime error" not in logged, logged

    def environment(self, extra=None):
        merged = {**self.env, **(extra or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def call(self, command, status=0, env=None, **options):
        """Checks the exit status, unless `status` is None."""
        options = {"cwd": self.root, "errors": "surrogateescape", **options}
        done = subprocess.run(
            command, env=self.environment(env), capture_output=True, timeout=DEADLINE_S, **options
        )
        if status == 0 and done.returncode == 1 and "no session" in str(done.stderr):
            raise NoSessionError(done.stderr)
        assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def start(self, command, env=None, stdin=subprocess.PIPE):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            command,
            env=self.environment(env),
            text=True,
            start_new_session=True,
            cwd=self.root,
            **pipes,
        )
        self.started.append(process)
        return process

    def ctl(self, *arguments, **options):
        return self.call([self.trackctl, *arguments], **options)

    def refusal(self, *arguments, status, **options):
        """The one line that a bad command gets."""
        done = self.ctl(*arguments, status=status, **options)
        assert done.stdout == ""
        assert done.stderr.count("\n") == 1, done.stderr
        return done.stderr

    def rows(self, command, *arguments):
        def reject(constant):
            raise AssertionError(f"{constant} is not JSON")

        output = self.ctl(command, "--format", "json", *arguments, errors="strict").stdout
        return json.loads(output, parse_constant=reject)

    def show(self, *commands):
        """Prints what a person would see, for pytest -rP."""
        for command in commands:
            done = self.ctl(*command.split(), env={"COLUMNS": "150"})
            print(f"$ trackctl {command}\n{done.stdout}{done.stderr}")

    def query(self, *arguments):
        return self.rows("query", *arguments)

    def counts(self, *arguments, by="kernel"):
        """Launches of kernels, not of graphs."""
        counted = Counter()
        for row in self.query("--by", by, *arguments):
            if row["kind"] == "kernel":
                counted[row[by]] += row["launches"]
        return dict(counted)

    def kernels(self, *arguments):
        return {row["kernel"]: row for row in self.query("--by", "kernel", *arguments)}

    def session(self, *arguments):
        if not (sessions := self.rows("sessions", *arguments)):
            raise NoSessionError(arguments)
        return sessions[0]

    def problems(self, *arguments):
        """Less discarded samples, which a busy machine causes at any time."""
        problems = self.session(*arguments)["problems"]
        return {name: count for name, count in problems.items() if name != "sample_discarded"}

    def run_command(self, command, options=()):
        if SANITIZER_RUNTIME and command[0] not in (WORKLOAD, SERVE):
            preload = ["env", f"LD_PRELOAD={SANITIZER_RUNTIME}", "ASAN_OPTIONS=detect_leaks=0"]
            return [*preload, self.trackctl, "run", *options, "--", *command]
        return [self.trackctl, "run", *options, "--", *command]

    def run(self, *command, options=(), **keywords):
        return self.call(self.run_command(command, options), **keywords)

    def workload(self, steps, *options, **keywords):
        return self.run(WORKLOAD, *steps.split(), options=options, **keywords)

    def start_workload(self, steps, *options, **keywords):
        return self.start(self.run_command([WORKLOAD, *steps.split()], options), **keywords)

    def serve(self, steps, *options, **keywords):
        return self.run(SERVE, *steps.split(), options=options, **keywords)

    def start_serve(self, steps, *options, **keywords):
        return self.start(self.run_command([SERVE, *steps.split()], options), **keywords)

    def script(self, *parts):
        path = self.root / "script.py"
        path.write_text("\n".join(map(textwrap.dedent, parts)))
        return path

    def place_of(self, words):
        """The file and line of the script that has them."""
        path = self.root / "script.py"
        (number,) = (n for n, line in enumerate(path.read_text().splitlines(), 1) if words in line)
        return f"{path}:{number}"

    def python(self, source, *options, prelude="", **keywords):
        return self.run(sys.executable, self.script(prelude, source), options=options, **keywords)

    def cuda(self, source, *options, **keywords):
        """Runs a script that has the names of cuda_driver.py, and a context."""
        prelude = "import os, threading, time\nfrom cuda_driver import *\ncontext = start()"
        return self.python(source, *options, prelude=prelude, **keywords)

    def start_daemon(self, *flags, through=(), **keywords):
        """In the foreground, and from then on the only one that clients use."""
        self.env["TRACK_SOCKET"] = self.socket
        daemon = self.start([*through, TRACKD, "--dir", self.directory, *flags], **keywords)
        line = daemon.stderr.readline()
        assert "listening" in line, line
        return daemon

    def daemon_pid(self):
        return self.rows("status")[0]["pid"]

    def stop_daemon(self, by_signal=None):
        pid = self.daemon_pid()
        if by_signal:
            os.kill(pid, by_signal)
        else:
            self.ctl("stop")
        wait_until(lambda: has_exited(pid), "the daemon has exited")

    @contextlib.contextmanager
    def daemon_paused(self):
        pid = self.daemon_pid()
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)


def anonymous_kb(pid):
    """Its memory, less mapped files such as the store."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0])


def reach(process, word):
    """Waits until the workload says that it has paused at `word`."""
    line = process.stdout.readline()
    assert line == word + "\n", line + ("" if line else process.stderr.read())


def resume(process):
    process.stdin.write("\n")
    process.stdin.flush()


def finish(process, status=0):
    output, errors = process.communicate(timeout=DEADLINE_S)
    assert process.returncode == status, output + errors
    return output, errors


# What must stay text wherever it goes. The last is not UTF-8.
HOSTILE = [
    "</script><img src=x onerror=alert(1)><!--",
    "=cmd()",
    "../x",
    "a\"b'c\\d,e",
    "two\nlines",
    "\x1b[31mred\x07",
    "bad\udcff",
]


def as_shown(text):
    """Outputs write a byte that is not UTF-8 as \\xNN."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")

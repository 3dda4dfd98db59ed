"""trackctl top, in a real terminal and in a pipe."""

import re
import shlex
import sys

import pytest
from harness import finish, reach, resume
from terminal import Terminal
from with_triton import PRELUDE

LONG_NAME = "busy_" + "x" * 70


@pytest.fixture
def terminal(track):
    script = """trap : INT; before=$(stty -g); "$0" top --interval 0.2; echo "status $?"
        [ $before = $(stty -g) ] && echo as before; sleep 60"""
    with Terminal(track, "exec " + shlex.join(["sh", "-c", script, str(track.trackctl)])) as made:
        yield made


def test_top_follows_a_job_and_a_resize_and_quits_on_q(track, terminal):
    terminal.wait_for("has no sessions")
    track.start_workload(f"kernel=idle launch=9 kernel={LONG_NAME} paced=1000000", "--label=job")
    screen = terminal.wait_for(rf"^{LONG_NAME} +[\d.]+% +[1-9][\d,]* .*\nidle +\S+ +0 ")
    assert "(job)" in screen
    terminal.tmux("resize-window", "-x", "50", "-y", "10")
    screen = terminal.wait_for(r"^busy_x+\.\. +[\d.]+% +[\d,]+$")
    assert screen.count("q quits") == 1
    terminal.tmux("send-keys", "q")
    assert "q quits" not in terminal.wait_for("^status 0\nas before")


def test_an_interrupt_gives_the_terminal_back(terminal):
    terminal.wait_for("q quits")
    terminal.tmux("send-keys", "C-c")
    assert "q quits" not in terminal.wait_for("^status 0\nas before")


@pytest.mark.unsanitized
def test_plain_frames_show_who_is_compiling(track):
    source = """
        from triton.backends.nvidia.compiler import CUDABackend
        make_llir = CUDABackend.make_llir
        CUDABackend.make_llir = lambda *args: (input("compiling\\n"), make_llir(*args))[1]
        fill[(1,)](Tensor(), 5, BLOCK=64)
    """
    command = track.run_command([sys.executable, track.script(PRELUDE, source)], ["--cold"])
    job = track.start(command, env={"RANK": 3})
    reach(job, "compiling")
    frames = track.ctl("top", "--frames", "2", "--interval", "0.05").stdout
    assert len(re.findall(r"COMPILING NOW.*\nfill +BLOCK=64 EXTRA=0 +3 ", frames)) == 2
    assert "\x1b" not in frames
    resume(job), finish(job)
    frame = track.ctl("top", "--frames", "1").stdout
    assert "COMPILING NOW" not in frame
    assert re.search(r"\nfill +BLOCK=64 EXTRA=0 +- +- ", frame)


def test_top_fails_on_a_selection_that_never_matches(track):
    assert "no sessions" in track.ctl("top", "--frames", "1", status=1).stderr
    assert "0.05" in track.refusal("top", "--interval", "0", status=2)

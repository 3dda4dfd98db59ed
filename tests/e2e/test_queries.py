"""Large requests, and what they may not do to the daemon and to other requests."""

import contextlib
import resource
import select
import socket
from pathlib import Path

import pytest
import synthetic
from harness import anonymous_kb, wait_until
from raw_client import connect, receive
from servers import fetch
from synthetic import framed

HELLO = framed(hello={"protocol": 1})
BY_ROW = "query", "--by=variant,grid", "--label=job", "--format=csv"


def slow_request(searches):
    """It looks through all the labels of the job that many times, in very little memory."""
    selection = {"references": ["job/step2000"] * searches}
    return HELLO + framed(request={"command": "query", "selection": selection})


def load_labels(track):
    synthetic.load(track, labels=2000, rows=2000)


@contextlib.contextmanager
def asking(track, request, clients=1):
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(track)) for _ in range(clients)]
        for connection in connections:
            connection.sendall(request)
        yield connections


def is_answered(connections):
    return bool(select.select(connections, [], [], 0)[0])


def test_small_requests_and_scrapes_are_answered_beside_large_ones(track):
    daemon = track.start_daemon("--metrics=localhost:0")
    url = daemon.stderr.readline().split()[-1]
    load_labels(track)
    with asking(track, slow_request(100_000), clients=10) as large:
        assert "LAUNCHES" in track.workload("kernel=k launch=3", "--label=small").stderr
        assert track.counts("--label=small") == {"k": 3}
        assert "small" in track.ctl("top", "--label=small", "--frames=1").stdout
        assert "trackd_sessions 2" in fetch(url)
        track.ctl("pin", "--label=small")
        assert not is_answered(large)


def requests_of(track):
    """Running, waiting; and cancelled."""
    [status] = track.rows("status")
    return status["running_requests"], status["waiting_requests"], status["cancelled_requests"]


def test_a_hang_up_cancels_a_request_that_runs_or_waits(track):
    load_labels(track)
    with asking(track, slow_request(100_000), clients=3) as large:
        large[0].shutdown(socket.SHUT_WR)
        wait_until(lambda: requests_of(track) == (2, 1, 0), "two run, and one waits for them")
        with asking(track, slow_request(100_000)):
            wait_until(lambda: requests_of(track)[1] == 2, "another waits")
        wait_until(lambda: requests_of(track) == (2, 1, 1), "that one is dropped")
    wait_until(lambda: requests_of(track) == (0, 0, 4), "all are cancelled")


def test_clients_that_only_finish_writing_get_their_answers_in_turn(track):
    load_labels(track)
    with asking(track, slow_request(150), clients=3) as large:
        for connection in large:
            connection.shutdown(socket.SHUT_WR)
        for connection in large:
            assert "total_rows: 1\n" in receive(connection)


def test_a_delete_past_its_budget_deletes_nothing(track):
    synthetic.load(track, sessions=400)
    track.stop_daemon()
    track.start_daemon("--max-query-memory=1M")
    assert "max-query-memory" in track.refusal("delete", "--all", status=1)
    assert track.rows("status")[0]["sessions"] == 400


def test_a_change_is_made_although_its_client_has_gone(track):
    track.workload("kernel=k launch=3")
    pin = HELLO + framed(request={"command": "pin", "selection": {"all": True}})
    with track.daemon_paused(), asking(track, pin):
        pass
    wait_until(lambda: track.session()["pinned"], "the session is pinned")


def test_a_request_past_its_budget_fails_alone_and_leaves_nothing_behind(track):
    track.start_daemon("--max-query-memory=2M")
    track.workload("kernel=k launch=3", "--label=small")
    synthetic.load(track, variants=2000, rows=12_000)
    for words in BY_ROW, ["compiles"], ["why"], ["ranks"], ["export", "--format=csv"]:
        refusal = track.ctl(*words, "--label=job", status=1).stderr
        assert "needs over 2 MiB of memory, the daemon's max-query-memory; select less" in refusal
    assert track.counts("--label=small") == {"k": 3}
    track.stop_daemon()  # under the sanitizers, this is when leaks are found


@pytest.mark.unsanitized
@pytest.mark.parametrize("when", ["at the start", "later"])
def test_under_a_limit_on_address_space_only_the_large_request_fails(track, when):
    synthetic.load(track, variants=100, rows=80_000)
    track.stop_daemon()
    through = ["prlimit", f"--as={256 << 20}"] if when == "at the start" else []
    daemon = track.start_daemon(through=through)
    if when == "later":
        used_kb = Path(f"/proc/{daemon.pid}/status").read_text().partition("VmData:")[2].split()[0]
        resource.prlimit(daemon.pid, resource.RLIMIT_DATA, [(int(used_kb) << 10) + (32 << 20)] * 2)
    before_kb = anonymous_kb(daemon.pid)
    for _ in range(3):
        refusal = track.refusal(*BY_ROW, status=1)
        assert ("ulimit -v" if through else "ulimit -d") in refusal
        assert "select less" in refusal
    assert anonymous_kb(daemon.pid) < before_kb + 12_000
    track.workload("kernel=k launch=3")
    assert track.counts() == {"k": 3}


def test_the_deepest_name_fits_a_threads_stack(track):
    track.cuda("""for deep in "FP": launch(function("_Z1f" + deep * 32_763 + "i"))""")
    assert sorted(track.counts().values()) == [1, 1]

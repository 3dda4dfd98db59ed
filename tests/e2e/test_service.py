"""The daemon under systemd, and its settings."""

import shutil
import socket

import pytest
from harness import ROOT, TRACKD, finish, wait_until


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"no {program}: ./dev test installs it")


def test_socket_activation_with_readiness_the_watchdog_and_a_clean_stop(track):
    needs("systemd-socket-activate")
    track.socket = track.env["TRACK_SOCKET"] = track.root / "activated"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(track.root / "notify"))
        manager.settimeout(60)
        variables = [f"-ENOTIFY_SOCKET={track.root}/notify", "-EWATCHDOG_USEC=300000"]
        activate = ["systemd-socket-activate", "-l", track.socket, *variables]
        daemon = track.start([*activate, TRACKD, "--dir", track.directory])
        wait_until(track.socket.exists, "it listens")
        track.workload("kernel=k launch=3")
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert track.rows("status")[0]["socket"] == str(track.socket)
        manager.setblocking(False)
        with pytest.raises(BlockingIOError):
            list(iter(lambda: manager.recv(99), None))
        manager.settimeout(60)
        daemon.terminate()
        wait_until(lambda: manager.recv(99) == b"STOPPING=1", "it says that it stops")
    finish(daemon)
    assert track.socket.is_socket()
    track.socket = track.directory / "trackd.sock"
    track.start_daemon()
    assert track.counts() == {"k": 3}


def test_logs_carry_priorities_for_the_journal_alone(track):
    log = track.root / "log"
    log.touch()
    for inode, start in (log.stat().st_ino, "<3>no directory"), (1, "trackd: no directory"):
        env = {"JOURNAL_STREAM": f"{log.stat().st_dev}:{inode}"}
        track.call(["sh", "-c", f"{TRACKD} 2>{log}"], status=2, env=env)
        assert log.read_text().startswith(start)


@pytest.mark.unsanitized
def test_systemd_finds_the_units_sound_and_well_confined(track):
    needs("systemd-analyze")
    names = (
        "trackd.service",
        "trackd.socket",
        "trackd-clickhouse.service",
        "trackd-clickhouse.timer",
    )
    units = [track.root / name for name in names]
    for unit in units:
        text = (ROOT / "systemd" / unit.name).read_text()
        text = text.replace("ExecStart=trackd-", f"ExecStart={ROOT}/systemd/trackd-")
        unit.write_text(text.replace("ExecStart=trackd ", f"ExecStart={TRACKD} "))
    done = track.call(["systemd-analyze", "verify", "--recursive-errors=no", "--man=no", *units])
    assert done.stdout + done.stderr == ""
    track.call(["systemd-analyze", "security", "--offline=true", "--threshold=20", units[0]])


def check(track, contents, *flags, status=0):
    (track.root / "conf").write_bytes(contents)
    done = track.call([TRACKD, "--config", "conf", "--check", *flags], status=status)
    return done.stdout + done.stderr


def test_settings_read_the_same_however_they_were_saved(track):
    plain = check(track, b"dir=/a b#c\nmax-size=20G\nmax-age=7d\n")
    assert "dir = /a b#c\n" in plain
    assert f"max-size = {20 << 30}\nmax-age = 604800s\n" in plain
    for contents in (
        b"\xef\xbb\xbfdir=/a b#c\r\nmax-size=20g\r\nmax-age=1w",
        b"# all\r\r  DIR\t= '/a b#c' # where\r; old\r"
        b"max_size =\xc2\xa020 GiB  # most\rMax-Age=168h\r",
        b'max-size=1G\nmax-size="20480M"\nmax-age = 7 days\ndir = /a b#c  \n\n',
    ):
        assert check(track, contents) == plain
    assert f"max-size = {1 << 29}\n" in check(track, b"dir=d\nmax-size=9G", "--max-size=0.5G")


def test_the_shipped_file_states_the_defaults(track):
    shipped = (ROOT / "systemd/trackd.conf").read_text()
    stated = "".join(line[1:] for line in shipped.splitlines(True) if " = " in line)
    assert check(track, stated.encode()) == check(track, b"", "--dir=/var/lib/trackd")


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"dir=d\r\n\r\nmax-sise=1G", "conf, line 3: 'max-sise' is not a key; choose from dir,"),
        (b"max-size 1G", "line 1: 'max-size 1G' is not a setting"),
        (b"max-size=10", "max-size takes a size from 4M to 128G, such as 10G, not '10'"),
        (b"max-size=1,5G", "not '1,5G'"),
        (b"max-age=3", "an age such as 90d"),
        (b"max-age=3m", "an age such as 90d"),
        (b"max-age=-1d", "an age such as 90d"),
        (b"socket-mode=0999", "an octal mode"),
        (b"dir=", "dir takes a path"),
        ("dir=d".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_setting_is_named(track, contents, words):
    [line] = check(track, contents, status=2).splitlines()
    assert words in line


def test_a_missing_file_or_group_is_named(track):
    assert "cannot read absent" in track.call([TRACKD, "--config=absent"], status=1).stderr
    flags = "--dir", track.directory, "--readers-group=no-such-group"
    assert "no group 'no-such-group'" in track.call([TRACKD, *flags], status=2).stderr

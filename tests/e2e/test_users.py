"""One daemon for many users, who exist only as numbers."""

import copy
import os
import shutil
import stat

import pytest
from harness import BUILD, TESTING, WORKLOAD, frame
from recordings import EXAMPLE

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users"),
]
READERS = 61000


class Node:
    """Has the programs where any user can run them."""

    def __init__(self, track):
        self.track, self.tree = track, track.root / "tree"
        for source in BUILD / "bin", BUILD / "lib", TESTING / "standin":
            shutil.copytree(source, self.tree / source.name)
        shutil.copy(WORKLOAD, self.tree)
        track.root.chmod(0o755)

    def user(self, uid, group=None):
        home = self.track.root / str(uid)
        home.mkdir()
        os.chown(home, uid, uid)
        user = copy.copy(self.track)
        user.trackctl = self.tree / "bin/trackctl"
        user.env = {**user.env, "TRACK_DIR": home, "LD_LIBRARY_PATH": self.tree / "standin"}
        identity = {"user": uid, "group": uid, "extra_groups": [group] if group else []}
        user.call = lambda *words, **more: type(user).call(user, *words, **identity, **more)
        user.workload = lambda steps, *options: user.run(
            self.tree / "workload", *steps.split(), options=options
        )
        return user


@pytest.fixture
def node(track):
    return Node(track)


def test_texts_are_read_as_their_owners_and_by_nobody_else(track, node):
    track.start_daemon("--socket-mode=0666", f"--readers-group={READERS}")
    owner, other, reader = node.user(61001), node.user(61002), node.user(61003, READERS)
    owner.ctl("import", shutil.copy(EXAMPLE, track.root))
    variant = owner.rows("compiles")[0]["variant"]
    for words in ["show", variant, "--ir=python"], ["export", "--format=html"]:
        assert "tl.dot(left, right)" in reader.ctl(*words, "--user=61001").stdout
        assert "only root" in other.refusal(*words, "--user=61001", status=1)
    asked = frame("hello { protocol: 1 }") + frame(
        'request { command: "texts" operands: "0" selection { owner: 61001 } }'
    )
    client = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); "
    client += f"s.sendall({asked}); print(s.recv(999))"
    assert "only root" in other.call(["/usr/bin/python3", "-c", client, track.socket]).stdout


def test_each_user_has_their_own_sessions_readers_see_all_and_root_deletes_any(track, node):
    track.start_daemon("--socket-mode=0666", f"--readers-group={READERS}")
    first, second, reader = node.user(61001), node.user(61002), node.user(61003, READERS)
    first.workload("kernel=k launch=3", "--session=same", "--label=shared")
    second.workload("kernel=k launch=5", "--session=same", "--label=shared")
    first.workload("kernel=secret launch=1", "--session=private", "--label=private")
    assert (second.counts("--all"), first.counts("--session=same")) == ({"k": 5}, {"k": 3})
    assert second.rows("status")[0]["sessions"] == 1
    for command in ["query"], ["delete"], ["pin"], ["export", "--format=bundle"], ["show", "k"]:
        assert "no session" in second.refusal(*command, "--session=private", status=1)
        for whose in "61001", "all":
            assert "only root" in second.refusal(*command, "--all", "--user", whose, status=1)
    assert "private" not in second.refusal("query", "--label=privat", status=1)
    assert "another user's" in second.refusal("stop", status=1)
    assert not (track.directory / "store.mdb").stat().st_mode & 0o077

    assert [row["uid"] for row in reader.rows("sessions")] == [61001, 61002, 61001]
    assert reader.counts("--label=private") == {"secret": 1}
    assert reader.counts("--label=shared", "--user=61001") == {"k": 3}
    assert len(reader.query("--all", "--by=session")) == 3
    assert "another user's" in reader.refusal("delete", "--label=private", status=1)
    reader.workload("kernel=own launch=1", "--label=shared")
    first.workload("kernel=later launch=1", "--label=shared")
    assert reader.counts() == reader.counts("--label=shared") == {"own": 1}

    track.ctl("delete", "--all", status=1)
    track.ctl("delete", "--session=private")
    track.ctl("delete", "--all", "--user=61002")
    assert (second.rows("sessions"), first.counts("--all")) == ([], {"k": 3, "later": 1})


def test_one_users_flood_evicts_nothing_of_anothers(track, node):
    track.start_daemon("--socket-mode=0666", "--max-size=4M")
    modest, greedy = node.user(61001), node.user(61002)
    modest.workload("kernel=k launch=3")
    rows = "grids=1000" + "".join(f" kernel=k{i} launch=1000" for i in range(8))
    while track.rows("status")[0]["evicted_sessions"] < 2:
        greedy.workload(rows, "--quiet")
    while track.rows("status")[0]["health"] == "ok":
        greedy.ctl("pin", "--all")
        greedy.workload("grids=1000 kernel=k launch=1000", "--quiet")
    modest.workload("kernel=k launch=4")
    assert modest.counts("--all") == {"k": 7}


@pytest.mark.parametrize("umask", [0o077, 0o000], ids=oct)
def test_the_socket_has_its_mode_under_any_umask(track, node, umask):
    through = ["sh", "-c", f'umask {umask:o}; exec "$@"', "sh"]
    daemon = track.start_daemon("--socket-mode=660", f"--socket-group={READERS}", through=through)
    assert stat.S_IMODE(track.socket.stat().st_mode) == 0o660
    member, outsider = node.user(61001, READERS), node.user(61002)
    member.ctl("status")
    assert "Permission denied; ask its owner" in outsider.refusal("status", status=1)
    daemon.terminate(), daemon.wait()
    assert "no daemon is running" in outsider.refusal("status", status=1)

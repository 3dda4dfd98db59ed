"""Records that travel in files: run --output, bundles, and trackctl import."""

import gzip
import os

import pytest
from harness import Track, finish, reach, resume, wait_until
from raw_client import batch, hello
from with_triton import run


@pytest.fixture
def other(track):
    """Another node, with a store of its own."""
    made = Track()
    made.env = {**track.env, "TRACK_DIR": str(made.directory)}
    yield made
    made.close()


def bundle(track, name, *selection):
    track.ctl("export", "--format", "bundle", "-o", name, *selection)
    return track.root / name


def everything(track):
    return [track.rows(command, "--all") for command in ("sessions", "query", "compiles", "why")]


@pytest.mark.unsanitized
def test_a_bundle_holds_the_whole_session_and_importing_twice_changes_nothing(track, other):
    source = "for _ in range(50): fill[(3,)](Tensor(), 5, BLOCK=64)"
    run(track, source, "--capture=ir,callsites", "--tag=commit=1", "--timing=all")
    file = bundle(track, "one.bundle")
    for _ in range(2):
        assert track.session()["session"] in other.ctl("import", file).stdout
        assert everything(other) == everything(track)
    for command in ["show", "fill", "--ir", "ptx"], ["operators"]:
        assert other.ctl(*command).stdout == track.ctl(*command).stdout
    assert bundle(other, "again").read_bytes() == file.read_bytes()


def test_a_later_export_replaces_an_earlier_in_any_order(track, other):
    job = track.start_workload("kernel=k launch=5 pause=here launch=7 kernel=late launch=1")
    reach(job, "here")
    wait_until(lambda: track.session()["launches"] == 5, "the first launches are stored")
    early = bundle(track, "early")
    resume(job), finish(job)
    late = bundle(track, "late")
    other.ctl("import", early)
    assert other.counts() == {"k": 5}
    for file in late, early:
        other.ctl("import", file)
        assert everything(other) == everything(track)


def test_the_files_of_several_nodes_merge_into_one_session(track, other):
    job = "--session", "job", "--label", "train"
    track.workload("kernel=k launch=3", *job, env={"RANK": 0})
    other.workload("kernel=k launch=4", *job, env={"RANK": 1})
    done = other.workload("kernel=k launch=5", *job, "--output", "a b/out", env={"RANK": 2})
    assert f"trackctl import {other.root}/a b/out" in done.stderr
    for _ in range(2):
        track.ctl("import", bundle(other, "node"), other.root / "a b/out")
        assert track.counts(by="rank") == {0: 3, 1: 4, 2: 5}
    assert len(track.rows("sessions")) == 1


def test_a_bundle_passes_through_a_pipe_and_restores_a_deleted_session(track):
    track.workload("kernel=k launch=3", "--session", "s")
    packed = track.ctl("export", "--format", "bundle", errors=None).stdout
    track.ctl("delete", "--session", "s")
    track.ctl("import", "-", input=packed, errors=None)
    assert track.counts() == {"k": 3}


DAMAGES = {
    "damaged or cut short": [
        lambda whole: whole[:-1],
        lambda whole: whole[:16],
        lambda whole: whole + b"more",
        lambda whole: whole[:99] + bytes([whole[99] ^ 1]) + whole[100:],
    ],
    "upgrade trackd": [lambda whole: whole.replace(b"bundle 1", b"bundle 2", 1)],
    "as a binary file": [lambda whole: whole.replace(b"\n", b"\r\n")],
    "is empty": [lambda whole: b""],
    "neither a bundle nor": [lambda whole: b"label,kernel\n"],
}


def test_a_bad_file_is_named_and_stores_nothing(track, other):
    track.workload("kernel=k launch=3")
    good, bad = bundle(track, "good"), track.root / "bad"
    for words, damages in DAMAGES.items():
        for damage in damages:
            bad.write_bytes(damage(good.read_bytes()))
            line = other.refusal("import", bad, status=1)
            assert str(bad) in line
            assert words in line
    assert "No such file" in other.refusal("import", "absent", status=1)
    (track.root / "empty").mkdir()
    assert "no bundle" in other.refusal("import", track.root / "empty", status=1)
    assert "neither a bundle nor" in other.refusal("import", "/dev/zero", status=1)
    assert other.rows("sessions") == []
    other.ctl("import", bad, good, status=1)
    assert other.counts() == {"k": 3}


def test_a_request_in_a_file_is_not_run(track):
    track.workload("kernel=k launch=3")
    request = b"\x22\x0c\x0a\x06delete\x12\x02\x40\x01"  # delete --all
    frames = hello() + batch(1) + len(request).to_bytes(4, "big") + request
    (track.root / "file").write_bytes(b"trackd spool 1\n" + frames)
    assert "not a record" in track.ctl("import", "file", status=1).stderr
    assert track.counts("--all") == {"k": 4}


def test_an_export_that_fails_leaves_the_old_file(track):
    track.workload("kernel=k launch=3")
    old = track.root / "old"
    old.write_text("precious")
    export = "export", "--format", "bundle", "-o"
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", track.trackctl]
    assert "File too large" in track.call([*limited, *export, old], status=1).stderr
    assert "whole sessions" in track.refusal(*export, old, "--kernel", "k", status=2)
    assert "No such file" in track.refusal(*export, "absent/file", status=1)
    assert old.read_text() == "precious"
    assert sorted(os.listdir(track.root)) == ["d", "old"]


def test_an_output_that_cannot_be_written_stops_the_run_before_it_starts(track):
    (track.root / "file").touch()
    line = track.refusal("run", "--output", "file/out", "--", "echo", "ran", status=1)
    assert "Not a directory" in line


def test_a_folder_gives_its_bundles_and_names_what_it_skips(track, other):
    folder = track.root / "folder"
    (folder / "inner").mkdir(parents=True)
    for name in "ab":
        track.workload(f"kernel={name} launch=3")
        bundle(track, f"folder/{name}")
    (folder / "b.gz").write_bytes(gzip.compress((folder / "b").read_bytes()))
    (folder / "b").write_text("notes")
    os.mkfifo(folder / "pipe")
    said = other.ctl("import", folder).stderr
    assert [line.split()[1:3] for line in said.splitlines() if "skipped" in line] == [
        ["skipped", f"{folder / name}:"] for name in ("b", "inner", "pipe")
    ]
    assert other.counts("--all") == {"a": 3, "b": 3}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_files_of_any_kind_may_be_joined(track, other, pack):
    parts = [b"trackd spool 1\n" + hello() + batch(7)]
    for name in "ab":
        track.workload(f"kernel={name} launch=3")
        parts.append(bundle(track, name).read_bytes())
        track.workload(f"kernel={name} launch=10", f"--output=out-{name}")
        parts += [file.read_bytes() for file in (track.root / f"out-{name}").iterdir()]
    joined = b"".join(map(pack, parts))
    assert b"cut short" in other.ctl("import", "-", input=joined[:-3], errors=None, status=1).stderr
    other.ctl("import", "-", input=joined, errors=None)
    assert other.counts("--all") == {"k": 7, "a": 13, "b": 13}

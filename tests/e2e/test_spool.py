"""The spool and the files of --output: their bounds, their checksums, and a disk that fails."""

import os
from contextlib import closing

import pytest
from harness import SERVE, SHIM, WORKLOAD, Track, finish, reach, resume, wait_until

MIB = 1 << 20


def size_of(folder):
    """None if a file went while it was counted."""
    try:
        return sum(file.stat().st_size for file in folder.iterdir())
    except FileNotFoundError:
        return None


def start(track, steps, **env):
    return track.start([SERVE, *steps.split()], env={"LD_PRELOAD": SHIM, "QUIET": 1, **env})


@pytest.mark.unsanitized
@pytest.mark.parametrize("place", ["spool", "output"])
def test_a_process_keeps_to_its_size_and_loses_no_count(track, place):
    folder = track.root / "out" if place == "output" else track.directory / "spool"
    rounds = " steps=100,20 sleep=50" * 20
    steps = f"kernels=300 fill=20 {rounds} pause=half {rounds} pause=end"
    output = folder if place == "output" else None
    job = start(track, steps, TRACK_SPOOL_SIZE=1, TRACK_OUTPUT=output)
    for word in "half", "end":
        reach(job, word)
        wait_until(lambda: 0 < (size_of(folder) or 0) <= MIB, "the files are thinned")
        if output:
            track.ctl("import", folder, status=None)
        resume(job)
    finish(job)
    for _ in range(2 if output else 0):
        track.ctl("import", folder)
    done = track.ctl("query", "--by=session")
    assert "TRACK_SPOOL_SIZE" in done.stderr
    assert "not arrived" not in done.stderr
    assert list(track.counts().values()) == [20 + 40 * 100] * 300
    assert sum(row["launches"] for row in track.query("--by=time")) == 300 * 4020
    assert list(track.problems()) == ["spool_thinned"]
    assert 0 < track.session()["timeline_missed"] < 300 * 4020


@pytest.mark.unsanitized
def test_a_full_spool_gives_up_its_oldest_processes_and_says_so(track):
    env = {"LD_PRELOAD": SHIM, "TRACK_SPOOL_SIZE": 1}
    folder, seen = track.directory / "spool", set()
    for age_s, name in (3000, "oldest"), (2000, "old"):
        track.call([WORKLOAD, f"kernel={name}", "launch=1"], env=env)
        [file] = set(folder.iterdir()) - seen
        seen.add(file)
        times = (file.stat().st_mtime - age_s,) * 2
        os.utime(file, times)
    oldest = min(seen, key=os.path.getmtime)
    os.truncate(oldest, 17 * MIB)
    os.utime(oldest, (1, 1))
    track.call([WORKLOAD, "kernel=new", "launch=1"], env=env)
    assert "oldest processes were given up: 1;" in track.ctl("sessions").stderr
    assert track.counts("--all") == {"old": 1, "new": 1}
    assert list(folder.iterdir()) == []


def test_no_changed_byte_of_a_spool_file_goes_unnoticed(track):
    """Each copy still has a sound batch, since the file has two at least."""
    steps = "kernel=some_kernel launch=3 pause=a"
    job = track.start_workload(steps, "--output=out", "--timing=off", "--session=s")
    reach(job, "a")
    wait_until(lambda: counted(track, "some_kernel"), "a batch is in a file")
    resume(job), finish(job)
    [whole] = (file.read_bytes() for file in written(track, b"\x0bsome_kernel"))
    (track.root / "bad").mkdir()
    for at, byte in enumerate(whole):
        changed = whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :]
        (track.root / f"bad/{at}.spool").write_bytes(changed)
    said = track.ctl("import", "bad", status=1).stderr
    assert said.count("cannot import") == len(whole)
    assert track.counts() == {"some_kernel": 3}
    assert [row["session"] for row in track.rows("sessions")] == ["s"]


def written(track, name):
    return [file for file in track.root.glob("out/*.spool") if name in file.read_bytes()]


def counted(track, kernel):
    """Whether a launch is in the files. A kernel's name can be written a frame before its count."""
    with closing(Track()) as reader:
        reader.ctl("import", track.root / "out", status=None)
        return bool(reader.rows("sessions")) and kernel in reader.counts()


def test_the_frames_after_a_damaged_one_are_kept(track):
    steps = "kernel=first launch=1 pause=a kernel=second launch=2 pause=b kernel=third launch=3"
    job = track.start_workload(steps, "--output=out", "--timing=off")
    for word, kernel in ("a", "first"), ("b", "second"):
        reach(job, word)
        wait_until(lambda kernel=kernel: counted(track, kernel), "the launch is in a file")
        resume(job)
    finish(job)
    [file] = written(track, b"\x06second")
    file.write_bytes(file.read_bytes().replace(b"\x06second", b"\x06secund"))
    said = track.ctl("import", "out", status=1).stderr
    assert "damaged; all the rest was stored" in said
    assert "have not arrived" in track.ctl("query").stderr
    counts = track.counts()
    assert (counts["first"], counts["third"], "secund" in counts) == (1, 3, False)


def test_an_output_that_is_removed_says_so_and_gets_the_counts_again(track):
    job = track.start_workload("kernel=early launch=5 pause=a launch=2", "--output=out")
    reach(job, "a")
    wait_until(lambda: written(track, b"\x05early"), "the kernel is in a file")
    wait_until(lambda: len(list(track.root.glob("out/*.spool"))) == 2, "run has its own file")
    (track.root / "out").rename(track.root / "elsewhere")
    resume(job)
    assert "out was removed or emptied during the run" in finish(job)[1]
    track.ctl("import", "out")
    assert track.counts() == {"early": 7}
    assert "output_removed" in track.problems()


def test_an_output_that_cannot_be_made_again_names_the_cause(track):
    replace = "until [ -f out ]; do rm -rf out; touch out; done"  # run may just be making it again
    done = track.run("sh", "-c", replace, options=["--output=out"])
    assert "Not a directory" in done.stderr
    assert "is in files" not in done.stderr


@pytest.mark.unsanitized
def test_a_process_that_cannot_write_its_output_is_named_with_the_cause(track):
    limited = "sh", "-c", 'ulimit -f 0; exec "$@"', "sh", WORKLOAD, "kernel=k", "launch=1"
    words = f"1 process could not write into {track.root}/out, so its last records are missing"
    assert f"{words}: File too large" in track.run(*limited, options=["--output=out"]).stderr
    assert words in track.ctl("import", track.root / "out").stderr

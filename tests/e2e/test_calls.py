"""Copies, fills and synchronisations: their counts, bytes and times."""

import sys
from datetime import UTC, datetime

import pytest
from harness import finish, reach, resume, wait_until

MEMORY = """
    from ctypes import c_uint64, c_size_t
    MB = 1 << 20
    on_device = make("cuMemAlloc_v2", c_size_t(MB))
    pinned = make("cuMemAllocHost_v2", c_size_t(MB))
    managed = make("cuMemAllocManaged", c_size_t(MB), 1)
    pageable = ctypes.create_string_buffer(8)
    def copy(name, to, source, size, times=1, on=None):
        for _ in range(times):
            call(name, to, source, c_size_t(size), on)
"""


def run(track, source, *options, **keywords):
    prelude = "import ctypes, os, threading, time\nfrom cuda_driver import *\ncontext = start()"
    script = track.script(prelude, MEMORY, source)
    return track.run(sys.executable, script, options=options, **keywords)


def calls(track, *arguments, kinds="copy,fill,sync"):
    return {row["kernel"]: row for row in track.query("--kind", kinds, *arguments)}


def sums(track, *arguments):
    return {name: (row["launches"], row["bytes"]) for name, row in calls(track, *arguments).items()}


def test_each_call_has_its_count_bytes_direction_and_memory(track):
    run(
        track,
        """
        copy("cuMemcpyHtoDAsync_v2", on_device, pinned, 1000, 3)
        copy("cuMemcpyHtoDAsync_v2_ptsz", on_device, pinned, 7)
        copy("cuMemcpyAsync", on_device, pinned, 5 << 32, on=stream())
        copy("cuMemcpyHtoD_v2", on_device, pageable, 1, 2)
        copy("cuMemcpyDtoH_v2", pinned, on_device, 30)
        copy("cuMemcpyDtoHAsync_v2", pageable, on_device, 4, 5)
        copy("cuMemcpyDtoDAsync_v2", on_device, on_device, 600, 2)
        copy("cuMemcpy", managed, on_device, 70)
        as_function(proc_address("cuMemcpyDtoD"))(on_device, on_device, c_size_t(1))
        call("cuMemsetD8Async", on_device, 0, c_size_t(10), None)
        call("cuMemsetD32_v2", on_device, 0, c_size_t(10))
        call("cuMemsetD2D16Async", on_device, c_size_t(99), 0, c_size_t(3), c_size_t(5), None)
        start(1)
        second = make("cuMemAlloc_v2", c_size_t(MB))
        copy("cuMemcpyAsync", second, on_device, 9)
        call("cuStreamSynchronize", None)
        call("cuStreamSynchronize_ptsz", None)
        call("cuEventSynchronize", make("cuEventCreate", 0))
        synchronize()
        as_function(proc_address("cuCtxSynchronize", 12080))()
        as_function(proc_address("cuCtxSynchronize", 13000))(context)
        """,
    )
    assert sums(track) == {
        "copy host to device, pinned": (5, 3007 + (5 << 32)),
        "copy host to device, pageable": (2, 2),
        "copy device to host, pinned": (1, 30),
        "copy device to host, pageable": (5, 20),
        "copy device to device": (3, 1201),
        "copy device to managed": (1, 70),
        "copy device to peer": (1, 9),
        "fill": (3, 80),
        "wait for stream": (2, None),
        "wait for event": (1, None),
        "wait for device": (3, None),
    }
    row = calls(track)["copy device to host, pageable"]
    assert (row["kind"], row["direction"], row["memory"]) == ("copy", "device to host", "pageable")
    assert all(row["host_total_ns"] > 0 for row in calls(track).values())
    assert set(calls(track, kinds="fill")) == {"fill"}
    assert track.problems() == {}
    table = track.ctl("query", "--kind", "copy").stdout
    assert "HOST BLOCKED" in table
    assert "KERNEL" not in table


def test_boxes_and_batches_and_what_is_no_copy(track):
    run(
        track,
        """
        box = (c_uint64 * 16)()
        box[2], box[3], box[9], box[11] = 1, pinned.value, 2, on_device.value
        box[14:16] = 8, 9
        call("cuMemcpy2DAsync_v2", box, None)
        cube = (c_uint64 * 25)()
        cube[4], cube[6], cube[15], cube[16] = 4, on_device.value, 1, ctypes.addressof(pageable)
        cube[22:25] = 2, 3, 5
        call("cuMemcpy3D_v2", cube)
        to, source = ((c_uint64 * 2)(on_device.value, on_device.value) for _ in range(2))
        sizes = (c_uint64 * 2)(100, 1 << 30)
        call("cuMemcpyBatchAsync_v2", to, source, sizes, c_size_t(2), None, None, None, None)

        copy("cuMemcpyDtoDAsync_v2", on_device, on_device, 0)
        assert library.cuMemcpyAsync(None, on_device, c_size_t(4), None) != 0
        side = stream()
        capture(side, lambda: copy("cuMemcpyAsync", on_device, pinned, 4, on=side))
        """,
    )
    assert sums(track) == {
        "copy host to device, pinned": (1, 72),
        "copy device to host, pageable": (1, 30),
        "copy device to device": (2, 100 + (1 << 30)),
    }


def test_they_are_in_no_default_row_or_total(track):
    source = """
        kernel = function("takes_5000ns")
        for _ in range(50):
            launch(kernel)
            if os.environ["COPIES"]:
                copy("cuMemcpyHtoDAsync_v2", on_device, pinned, 100 * MB)
                synchronize()
    """
    for name, copies in ("with", "1"), ("without", ""):
        run(track, source, f"--label={name}", env={"COPIES": copies})
    for command in "query", "query --by label", "export --format jsonl":
        with_them, without = (
            track.ctl(*command.split(), "--label", name).stdout for name in ("with", "without")
        )
        assert with_them.count("\n") == without.count("\n")
    assert "host_total_ns" not in track.query("--label", "with")[0]
    assert track.session("--label", "with")["launches"] == 50
    track.ctl("compare", "without", "with", "--fail-above=5")
    everything = calls(track, "--label", "with", kinds="all")
    assert everything["takes_5000ns"]["share_percent"] == pytest.approx(100)
    assert len(everything) == 3
    assert "choose from kernel" in track.refusal("query", "--kind", "copies", status=2)


def test_device_time_follows_the_sizes_and_a_blocking_copy_is_never_gated(track):
    """The stand-in ends the process at such a gate. Its rates are 50, 10 and 1,000 GB/s."""
    run(
        track,
        """
        for step in range(300):
            copy("cuMemcpyHtoDAsync_v2", on_device, pinned, 1000 * MB if step % 100 == 7 else 4096)
            copy("cuMemcpyDtoHAsync_v2", pageable, on_device, (step % 16 + 8) * MB)
            copy("cuMemcpyDtoH_v2", pinned, on_device, 4)
            copy("cuMemcpyHtoDAsync_v2", on_device, pageable, 50_000)
            copy("cuMemcpyDtoD_v2", on_device, on_device, 64 * MB)
            copy("cuMemcpyAsync", managed, on_device, 4096)
        """,
    )
    rows = calls(track)
    for name, gbps in (
        ("copy host to device, pinned", 50),
        ("copy device to host, pageable", 10),
        ("copy host to device, pageable", 10),
        ("copy device to device", 1000),
    ):
        assert rows[name]["device_total_ns"] == pytest.approx(rows[name]["bytes"] / gbps, rel=0.04)
        assert rows[name]["gbps"] == pytest.approx(gbps, rel=0.04)
    for name in "copy device to host, pinned", "copy device to managed":
        assert (rows[name]["device_total_ns"], rows[name]["timed_launches"]) == (None, 0)


def test_a_wait_has_its_label_its_line_and_all_its_time(track):
    done = run(
        track,
        """
        launch(function("k"))
        library.standin_set_wait_us(20_000)
        push_label("step")
        began = time.monotonic_ns()
        for _ in range(5):
            library.cuStreamSynchronize(None)  # the stray one
        print(time.monotonic_ns() - began)
        pop_label()
        """,
        "--capture=callsites",
        "--label=job",
    )
    (row,) = track.query("--kind", "sync")
    assert (row["label"], row["callsite"]) == ("job/step", track.place_of("the stray one"))
    assert 5 * 20e6 * 0.99 <= row["host_total_ns"] <= int(done.stdout) * 1.01


def test_threads_windows_files_and_bundles_keep_the_sums(track):
    source = """
        def work():
            call("cuCtxSetCurrent", context)
            for size in range(1, 2001):
                copy("cuMemcpyDtoDAsync_v2", on_device, on_device, size)
        threads = [threading.Thread(target=work) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    """
    expected = {"copy device to device": (8000, 4 * 2000 * 2001 // 2)}
    run(track, source, "--output=files")
    track.ctl("import", "files")
    assert sums(track) == sums(track, "--last", "1h") == expected
    track.ctl("export", "--format", "bundle", "-o", "job.bundle")
    track.ctl("delete", "--session", track.session()["session"])
    track.ctl("import", "job.bundle")
    assert sums(track) == expected
    assert track.problems() == {}


def test_a_window_has_only_its_own_calls(track):
    script = track.script(
        "import ctypes, sys\nfrom cuda_driver import *\ncontext = start()",
        MEMORY,
        """
        for size in 1000, 7:
            copy("cuMemcpyDtoDAsync_v2", on_device, on_device, size, 3)
            print("copied", flush=True)
            sys.stdin.readline()
        """,
    )
    job = track.start(track.run_command([sys.executable, script]))
    reach(job, "copied")
    first = wait_for_window(track)
    resume(job)
    finish(job)
    by_time = track.query("--kind", "copy", "--by", "time")
    assert [(row["launches"], row["bytes"]) for row in by_time] == [(3, 3000), (3, 21)]
    assert by_time[0]["window_end"] == first


def wait_for_window(track):
    """Until the first window that has a copy is over."""

    def rows():
        done = track.ctl("query", "--kind=copy", "--by=time", "--format=json", status=None)
        return done.returncode == 0 and track.query("--kind=copy", "--by=time")

    end = wait_until(rows, "the copies are stored")[0]["window_end"]
    wait_until(lambda: datetime.now(UTC) > datetime.fromisoformat(end), "the window is over")
    return end


@pytest.mark.unsanitized
def test_past_the_bound_calls_lose_their_labels_and_keep_their_sums(track):
    run(
        track,
        """
        for step in range(700):
            push_label(f"step{step}")
            for doubling in range(25):
                for quarter in range(4, 8):
                    copy("cuMemcpyDtoDAsync_v2", on_device, on_device, quarter << doubling)
            pop_label()
        """,
        "--timing=off",
    )
    assert sums(track, "--by", "kernel") == {
        "copy device to device": (70_000, 700 * 22 * (2**25 - 1))
    }
    assert set(track.problems()) == {"rows_folded"}
    assert len(track.query("--kind", "copy", "--by", "label")) == 65536 // 100 + 2


@pytest.mark.parametrize(
    "free", ["cuMemFree_v2", "cuMemFreeAsync", "cuMemUnmap", "cuIpcCloseMemHandle"]
)
def test_an_address_is_asked_about_once_until_memory_is_freed(track, free):
    source = f"""
        copy("cuMemcpyDtoDAsync_v2", on_device, on_device, 1, 100)
        print(library.standin_pointer_questions())
        call("{free}", on_device, None)
        assert make("cuMemAllocManaged", c_size_t(MB), 1).value == on_device.value
        copy("cuMemcpyDtoDAsync_v2", on_device, on_device, 1, 7)
    """
    assert run(track, source).stdout == "1\n"
    assert sums(track) == {"copy device to device": (100, 100), "copy managed to managed": (7, 7)}


def test_more_addresses_than_are_remembered_keep_their_devices(track):
    source = """
        start(1)
        second = make("cuMemAlloc_v2", c_size_t(MB))
        for offset in [*range(1000)] * 2:
            here, there = (c_uint64(each.value + offset) for each in (second, on_device))
            copy("cuMemcpyAsync", here, here, 1), copy("cuMemcpyAsync", there, here, 2)
    """
    run(track, source)
    assert sums(track) == {
        "copy device to device": (2000, 2000),
        "copy device to peer": (2000, 4000),
    }

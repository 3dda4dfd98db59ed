"""A call's line takes the GIL to read. That must not deadlock a library that holds a lock."""

from textwrap import dedent

import pytest
from harness import TESTING

LIBRARY = f"""
    import faulthandler, gc
    faulthandler.dump_traceback_later(120, exit=True)
    path = "{TESTING / "liblocking_library.so"}"
    without_gil, with_gil = ctypes.CDLL(path), ctypes.PyDLL(path)
    without_gil.lock_is_held.restype = ctypes.c_bool
    handle, memory = function("k"), make("cuMemAlloc_v2", c_size_t(64))
    call("cuMemcpyDtoD_v2", memory, memory, c_size_t(1))  # waits count once there is work
    LAUNCH = library.cuLaunchKernel, (c_size_t * 11)(handle.value, 1, 1, 1, 32, 1, 1)
    WAIT = library.cuCtxSynchronize, (c_size_t * 11)()
    FILL = library.cuMemsetD8Async, (c_size_t * 11)(memory.value, 0, 64)

    def rival():
        while not without_gil.lock_is_held():
            pass
        with_gil.pass_through_lock()

    def call_against_rival(call):
        thread = threading.Thread(target=rival)
        thread.start()
        began = time.monotonic()
        assert without_gil.call_with_lock(*call, True) == 0
        thread.join()
        return time.monotonic() - began
"""


def run(track, source, *options):
    return track.cuda(dedent(LIBRARY) + dedent(source), "--capture=callsites", *options)


def lines(track, kind="kernel"):
    return {
        row["callsite"]: row["launches"] for row in track.query("--kind", kind, "--by=callsite")
    }


@pytest.mark.parametrize(
    ("name", "kind"), [("LAUNCH", "kernel"), ("WAIT", "sync"), ("FILL", "fill")]
)
def test_a_thread_that_wants_the_lock_with_the_gil_held_costs_only_the_line(track, name, kind):
    source = f"""
        call_against_rival({name})
        assert without_gil.call_with_lock(*{name}, False) == 0  # alone
    """
    run(track, source)
    assert lines(track, kind) == {None: 1, track.place_of("# alone"): 1}
    assert track.problems() == {"capture_skipped": 1}
    assert "GIL" in track.ctl("query", "--kind", kind).stderr


def test_waits_in_vain_are_bounded_and_lines_come_back_after_them(track):
    source = """
        assert sum(call_against_rival(LAUNCH) >= 0.1 for _ in range(40)) < 20
        time.sleep(1.1)
        assert without_gil.call_with_lock(*LAUNCH, False) == 0  # later
    """
    run(track, source)
    assert lines(track) == {None: 40, track.place_of("# later"): 1}


@pytest.mark.parametrize("through", ["without_gil", "with_gil"])
def test_no_finalizer_runs_inside_the_call(track, through):
    source = f"""
        class Garbage:
            def __del__(self):
                with_gil.pass_through_lock()
        def call_with_garbage():
            garbage = Garbage()
            garbage.itself = garbage
            del garbage
            assert {through}.call_with_lock(*LAUNCH, False) == 0  # here
        # Python 3.11 makes a frame's object when it is asked for, which can start a collection.
        for threshold in range(1, 30):
            gc.collect()
            gc.set_threshold(threshold)
            call_with_garbage()
        assert gc.isenabled()
    """
    run(track, source)
    assert lines(track) == {track.place_of("# here"): 29}


def test_threads_and_forked_children_get_their_own_lines(track):
    source = """
        def first():
            for _ in range(200):
                without_gil.call_with_lock(*LAUNCH, False)  # first
        def second():
            for _ in range(300):
                library.cuLaunchKernel(handle, 1, 1, 1, 32, 1, 1, 0, None, None, None)  # second
        def in_context(work):
            call("cuCtxSetCurrent", context)
            work()
        for _ in range(2):
            threads = [threading.Thread(target=in_context, args=[work]) for work in (first, second)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            if os.fork():
                os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
        os._exit(0)
    """
    run(track, source)
    assert lines(track) == {track.place_of("# first"): 400, track.place_of("# second"): 600}


def test_python_ends_as_usual_while_daemon_threads_launch(track):
    source = """
        def keep_launching():
            call("cuCtxSetCurrent", context)
            launch(handle)
            launched.set()
            launch(handle, 10**9)
        launched = threading.Event()
        for _ in range(3):
            threading.Thread(target=keep_launching, daemon=True).start()
        launched.wait()
        time.sleep(0.02)
    """
    run(track, source)
    assert sum(lines(track).values()) > 0

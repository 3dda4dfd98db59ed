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

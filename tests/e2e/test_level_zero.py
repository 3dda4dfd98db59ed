"""Level Zero: which launches are counted, and under which names."""

import sys

import pytest
from with_level_zero import run, use_current_loader

pytestmark = pytest.mark.unsanitized


def shapes(track):
    rows = track.query("--by", "kernel,grid,block")
    return {
        (row["kernel"], row["grid"] and tuple(row["grid"]), row["block"][0]): row["launches"]
        for row in rows
    }


def test_every_launch_counts_once_and_a_regular_list_at_each_execution(anyone):
    source = """
        now, later, k = immediate(1), regular(), kernel("k")
        launch(now, k, 3, grid=(4, 2, 1))
        call("zeKernelSetGroupSize", k, 64, 1, 1)
        launch(now, k, 2, through="CooperativeKernel")
        launch(now, k, through="KernelIndirect")
        assert attempt("zeCommandListAppendLaunchKernel", now, k, byref(Three()), None, 0, None)
        assert attempt("zeCommandListAppendLaunchKernel", now, None, None, None, 0, None)

        recorded = kernel("recorded")
        launch(later, recorded, 2)
        call("zeKernelDestroy", recorded)
        reborn = kernel("reborn")
        execute(later, 5)
        call("zeCommandListReset", later)
        execute(later)
        launch(later, reborn)
        execute(later)
        launch(later, kernel("never run"))
        call("zeCommandListDestroy", later)
        launch(immediate(), reborn)
        assert standin.standin_events_seen() == 0
    """
    done = run(anyone, source)
    assert shapes(anyone) == {
        ("k", (4, 2, 1), 128): 3,
        ("k", (1, 1, 1), 64): 2,
        ("k", None, 64): 1,
        ("recorded", (1, 1, 1), 128): 10,
        ("reborn", (1, 1, 1), 128): 2,
    }
    assert anyone.counts(by="device") == {1: 6, 0: 12}
    session = anyone.session()
    assert (session["gpus"], session["problems"]) == (["Stand-in for Level Zero"], {})
    assert session["versions"]["level_zero"] == "1.3.12345"
    assert {row["device_total_ns"] for row in anyone.query()} == {None}
    assert "timed only with run --timing" in done.stderr


def test_the_newer_calls(any_caller):
    use_current_loader(any_caller)
    source = """
        now, later, k = immediate(), regular(), kernel("takes_100000")
        call("zeCommandListAppendLaunchKernelWithArguments", now, k, Three(7, 1, 1),
             Three(32, 1, 1), byref(c_void_p()), None, None, 0, None)
        call("zeCommandListAppendLaunchKernelWithParameters", now, k, byref(Three(8, 1, 1)),
             None, None, 0, None)
        launch(later, kernel("listed"))
        clone = make("zeCommandListCreateCloneExp", later)
        call("zeCommandListReset", later)
        call("zeCommandListImmediateAppendCommandListsExp", now, 1, byref(clone), None, 0, None)
        call("zeCommandListImmediateAppendCommandListsWithParameters", now, 1, byref(clone),
             None, None, 0, None)
        call("zeCommandListHostSynchronize", now, c_uint64(0))
    """
    run(any_caller, source, "--timing=all")
    assert shapes(any_caller) == {
        ("takes_100000", (7, 1, 1), 32): 1,
        ("takes_100000", (8, 1, 1), 128): 1,
        ("listed", (1, 1, 1), 128): 2,
    }
    assert any_caller.kernels()["takes_100000"]["device_total_ns"] == pytest.approx(2e5, rel=0.001)


def test_a_call_that_the_loader_lacks_is_not_found_and_the_loader_is_never_loaded(intel):
    source = """
        import ctypes
        assert not hasattr(ctypes.CDLL(None), "zeCommandListAppendLaunchKernel")
        assert "libze_loader" not in open("/proc/self/maps").read()
        loader = ctypes.CDLL("libze_loader.so.1", ctypes.RTLD_GLOBAL)
        for scope in loader, ctypes.CDLL(None):
            print(hasattr(scope, "zeCommandListAppendLaunchKernelWithArguments"))
    """
    assert intel.python(source).stdout == intel.call([sys.executable, intel.script(source)]).stdout


def test_what_cannot_be_counted_exactly_is_said(intel):
    source = """
        now, k = immediate(), kernel("k")
        call("zeCommandListAppendLaunchMultipleKernelsIndirect", now, 2, (c_void_p * 2)(k, k),
             byref(c_uint32(1)), (Three * 2)(), None, 0, None)
        def extension(name):
            address = make("zeDriverGetExtensionFunctionAddress", driver, name.encode())
            return loader._FuncPtr(address.value)
        extension("zeCommandListBeginGraphCaptureExp")(now, None)
        launch(now, kernel("captured"))
        extension("zeCommandListEndGraphCaptureExp")(now, byref(c_void_p()), None)
        extension("zeCommandListAppendGraphExp")(now, None, None, None, 0, None)
        launch(now, k)
        assert standin.standin_events_seen() == 0
    """
    notes = run(intel, source, "--timing=all").stderr
    assert intel.counts() == {"k": 3}
    for words in "may be too high", "replays of a Level Zero graph", "captures graphs":
        assert words in notes


def test_another_tracer_on_the_tracing_layer_sees_the_same(anyone):
    source = """
        heard = []
        callback = ctypes.CFUNCTYPE(None)(lambda: heard.append(1))
        tracer = make("zelTracerCreate", desc(1, "P", 1))
        call("zelTracerCommandListAppendLaunchKernelRegisterCallback", tracer, 0, callback)
        now, k = immediate(), kernel("k")
        for enabled in 1, 0:
            call("zelTracerSetEnabled", tracer, enabled)
            launch(now, k, 5)
        synchronize()
        assert len(heard) == 5
    """
    run(anyone, source, "--timing=all", env={"ZE_ENABLE_TRACING_LAYER": 1})
    assert [(row["launches"], row["samples"]) for row in anyone.query()] == [(10, 10)]


def test_one_process_with_both_backends(intel):
    source = """
        import cuda_driver as cuda
        cuda.start()
        theirs, now, ours = cuda.function("takes_70000"), immediate(), kernel("takes_30000")
        for _ in range(20):
            cuda.launch(theirs, 2), launch(now, ours)
        cuda.synchronize(), synchronize()
    """
    run(intel, source, "--timing=all")
    cuda, level_zero = intel.query("--by", "kernel,device")
    assert (cuda["launches"], level_zero["launches"]) == (40, 20)
    assert (cuda["timing"], level_zero["timing"]) == ("gated events", "timestamps")
    times = [row["device_p50_ns"] for row in (cuda, level_zero)]
    assert times == pytest.approx([70_000, 30_000], rel=0.02)
    assert cuda["device_name"] != level_zero["device_name"] == "Stand-in for Level Zero"


ADD = "at::native::xpu::ElementwiseKernel<4, at::native::xpu::AddFunctor<float> >"
SYCL_NAMES = {
    "_ZTSN2at6native3xpu17ElementwiseKernelILi4ENS1_10AddFunctorIfEEEE": ADD,
    "_ZTSN2at6native3xpu17ElementwiseKernelILi4ENS1_10MulFunctorIfEEEE": ADD.replace("Add", "Mul"),
    "_ZTS5Scale": "Scale",
    "_ZTSZ4mainEUlvE0_": "main::{lambda()#2}",
    "_ZTS9cut": "_ZTS9cut",
}
SYCL_JOB = f"for name in {[*SYCL_NAMES]}: launch(immediate(), kernel(name))"


def test_a_sycl_kernel_is_named_by_its_type(intel):
    run(intel, SYCL_JOB)
    assert (
        {*intel.counts()} == {r["kernel"] for r in intel.rows("compiles")} == {*SYCL_NAMES.values()}
    )
    assert len(intel.counts("--kernel=at::native*")) == 2
    table = intel.ctl("query").stdout
    for short in "\nElementwiseKernel<4, AddFunctor<float>> ", "\nScale ", "\nmain#2 ":
        assert short in table


@pytest.mark.parametrize("globs", ["at::native*Add*", ADD, "_ZTSN2at*Add*"])
def test_a_sycl_kernel_is_recorded_by_either_name(any_caller, globs):
    run(any_caller, SYCL_JOB, f"--kernel={globs}")
    assert any_caller.counts() == {ADD: 1}
    assert [row["kernel"] for row in any_caller.rows("compiles")] == [ADD]


def test_a_name_too_long_for_the_shim_is_recorded_and_left_to_the_query(intel):
    source = """
        module = build(b"kernel k")
        for namespace in "2at", "2my":
            launch(immediate(), kernel(f"_ZTSN{namespace}2000{'K' * 2000}E", module))
    """
    run(intel, source, "--kernel=at::*")
    assert [name[:9] for name in intel.counts("--kernel=at::*")] == ["at::KKKKK"]


def test_the_variables_that_choose_devices_are_stored(intel):
    chosen = {
        "ZE_AFFINITY_MASK": "0,1",
        "ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE",
        "ONEAPI_DEVICE_SELECTOR": "level_zero:*",
    }
    run(intel, 'launch(immediate(), kernel("k"))', env=chosen)
    stored = intel.session()["environment"]
    assert {name: stored[name] for name in stored if name.startswith(("ZE_", "ONE"))} == chosen

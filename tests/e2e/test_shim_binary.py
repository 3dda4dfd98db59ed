"""What libtrack.so needs from the system, and what it assumes of the driver."""

import os
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import ROOT, SHIM, TRACKCTL, TRACKD

pytestmark = pytest.mark.unsanitized


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def needed_by(binary):
    return set(re.findall(r"NEEDED\s+(\S+)", output("objdump", "-p", binary)))


def test_it_imports_only_what_glibc_2_17_has():
    assert needed_by(SHIM) == {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
    versions = set(re.findall(r"GLIBC_([\w.]+)", output("objdump", "-T", SHIM)))
    assert "PRIVATE" not in versions
    assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 17)
    assert "glibc 2.17" in (ROOT / "README.md").read_text()


def test_it_records_on_glibc_2_17_and_on_this_one(track):
    sysroot = Path(os.environ.get("TRACKD_OLD_SYSROOT", "/nonexistent"))
    if not sysroot.is_dir():
        pytest.skip("no glibc 2.17: ./dev test fetches it when micromamba is on PATH")
    (track.root / "driver.c").write_text("int cuLaunchKernel() { return 0; }")
    (track.root / "a.c").write_text("""
        #include <gnu/libc-version.h>
        #include <stdio.h>
        int cuLaunchKernel();
        int main(void) {
            puts(gnu_get_libc_version());
            return 7 + cuLaunchKernel(main, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
        }
    """)
    old = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", f"-L{sysroot}/usr/lib64"]
    track.call(["cc", *old, "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"])
    track.call(["cc", *old, "a.c", "./libcuda.so.1", "-o", "a"])
    [loader] = sysroot.glob("lib64/ld-linux*")
    env = {"LD_PRELOAD": SHIM, "LD_LIBRARY_PATH": None, "TRACK_SESSION": "both"}
    track.ctl("status")
    on_old = track.call([loader, "--library-path", sysroot / "lib64", "./a"], status=7, env=env)
    on_new = track.call(["./a"], status=7, env=env)
    assert (on_old.stdout, on_old.stderr, on_new.stderr) == ("2.17\n", "", "")
    assert on_new.stdout != on_old.stdout
    assert track.session()["launches"] == 2


def test_it_exports_only_hooks_and_labels():
    exported = output("nm", "-D", "--defined-only", "--format=just-symbols", SHIM).split()
    allowed = r"(cu|ze)[A-Z]\w+|(lib)?cublas[\w.@]+|TRACKD|dlsym|_[eE]xit|f?exec[lv]\w*|"
    allowed += r"(__|_Z24)?hip[A-Z]\w+|roctxRange\w+|"
    allowed += r"(set|put)env|dlm?open|"
    allowed += r"libnv[\w.]+|(__)?nv\w+@(libnv[\w.]+|TRACKD)|"  # one @: dlsym does not see them
    allowed += r"track_shim_(label_push|label_push_work|label_pop|bypass)|"
    allowed += r"track_shim_(label_begin|label_end|thread_label_push|thread_label_pop)"
    assert [name for name in exported if not re.fullmatch(allowed, name)] == []


def test_it_names_nothing_of_cupti_but_the_calls_that_it_watches():
    names = re.findall(rb"(?:lib)?cupti\w*", SHIM.read_bytes())
    calls = b"ActivityEnable ActivityDisable Subscribe Unsubscribe ActivityGetNextRecord PCSampling"
    assert set(names) - {b"cupti"} == {b"cupti" + call for call in calls.split()}


def test_the_programs_need_only_what_every_node_has():
    everywhere = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}
    assert {
        name for name in needed_by(TRACKD) | needed_by(TRACKCTL) if "ld-" not in name
    } <= everywhere


def test_our_declarations_agree_with_nvidias_header(track):
    ours = (ROOT / "shim/gpu/cuda/types.h").read_text()
    facts = re.findall(r"^    (CU\w+) = \d+,", ours, re.M) + re.findall(r"#define (CU_\w+)", ours)
    for body, name in re.findall(r"typedef struct \{\n(.*?)\n\} (\w+);", ours, re.S):
        facts += [f"offsetof({name}, {m})" for m in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)]
    facts += ["sizeof(CUDA_KERNEL_NODE_PARAMS)", "sizeof(CUdeviceptr)", "sizeof(CUlaunchAttribute)"]
    assert len(facts) > 40
    sizes = re.findall(r"SIZE_OF_(\w+) = (\d+)", ours)
    prints = "".join(f'printf("{fact} %ld\\n", (long){fact});' for fact in facts)
    nvidia = Path(find_spec("triton").origin).parent / "backends/nvidia/include/cuda.h"
    printed = []
    for header in (ROOT / "shim/gpu/cuda/types.h", nvidia):
        source = (
            f'#include <stdio.h>\n#include <stddef.h>\n#include "{header}"\nint main() {{{prints}}}'
        )
        track.call(["cc", "-xc", "-", "-o", "facts"], input=source)
        printed.append(track.call(["./facts"]).stdout)
    assert printed[0] == printed[1]
    checks = "".join(f'_Static_assert(sizeof({name}) == {size}, "");' for name, size in sizes)
    track.call(["cc", "-xc", "-", "-fsyntax-only"], input=f'#include "{nvidia}"\n{checks}')

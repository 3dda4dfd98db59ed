"""The documented way to install, from a clone of what is committed."""

import shutil
import sys

import pytest
from harness import ROOT

pytestmark = pytest.mark.unsanitized


def test_a_clone_installs_and_does_the_job_after_it_is_moved(track):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout, so there is nothing to clone")
    track.call(["git", "clone", "--quiet", ROOT.as_uri(), "clone"])
    track.call(["cmake", "-S", "clone", "-B", "clone/B", "-DCMAKE_BUILD_TYPE=Debug"])  # quicker
    track.call(["cmake", "--build", "clone/B", "--parallel", "2"])
    track.call(["cmake", "--install", "clone/B", "--prefix", "prefix"])
    shutil.rmtree(track.root / "clone")
    prefix = (track.root / "prefix").rename(track.root / "moved: with spaces")
    installed = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}
    assert installed >= {"bin/trackctl", "bin/trackd", "lib/libtrack.so", "include/track.h"}
    assert not [name for name in installed if "cuda" in name or "testing" in name]

    track.trackctl = track.root / "link-on-path"
    track.trackctl.symlink_to(prefix / "bin/trackctl")
    track.run(sys.executable, ROOT / "tests/standin/demo.py")
    assert track.counts() == {"add": 800, "softmax": 200}
    assert len(track.rows("compiles")) == 3
    track.run(sys.executable, "-c", "import trackd; assert trackd.is_recording()")

    program = '#include <track.h>\nint main() { track_label_push("a"); track_label_pop(); }'
    for compiler in (["cc", "-xc", "-std=c99"], ["c++", "-xc++"]):
        flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
        track.call([*compiler, *flags, "-", "-o", "labelled"], input=program)
        track.call(["./labelled"])

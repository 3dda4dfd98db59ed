import shutil

import pytest
from harness import TESTING, Track
from with_level_zero import any_caller, anyone, intel  # noqa: F401 (fixtures)


@pytest.fixture(scope="session")
def triton_cache(tmp_path_factory):
    """Shared, so that Triton builds its C helpers once."""
    return tmp_path_factory.mktemp("triton-cache")


@pytest.fixture
def track(triton_cache):
    standin = TESTING / "standin"
    made = Track(
        LD_LIBRARY_PATH=standin, TRITON_LIBCUDA_PATH=standin, TRITON_CACHE_DIR=triton_cache
    )
    yield made
    # Only the helpers stay. A kernel would make a later test's compile a hit, in some orders.
    for entry in {metadata.parent for metadata in triton_cache.rglob("*.json")}:
        shutil.rmtree(entry, ignore_errors=True)
    made.close()


@pytest.fixture
def hip_standin(track):
    track.env["LD_LIBRARY_PATH"] = f"{track.env['LD_LIBRARY_PATH']}:{TESTING / 'standin-hip'}"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("no chromium: ./dev test installs it")
    # No name resolves, so the browser's own background traffic goes nowhere.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)

import pytest
from harness import TESTING, Track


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
    made.close()

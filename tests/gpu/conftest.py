import subprocess
import sys

import pytest
from harness import Track


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    probe = [sys.executable, "-c", "import torch, triton; assert torch.cuda.is_available()"]
    if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
        pytest.skip("needs an NVIDIA GPU, and a Python with PyTorch and Triton")
    return tmp_path_factory.mktemp("caches")


@pytest.fixture
def track(caches):
    made = Track(TRITON_CACHE_DIR=caches / "triton", TORCHINDUCTOR_CACHE_DIR=caches / "inductor")
    yield made
    made.close()

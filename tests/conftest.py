import os
import signal

import pytest
from trees import BROKEN, write

# A shell starts a background job with Ctrl-C ignored, and archfix would inherit that from pytest.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """The developer's git settings and GPU variables must not reach the tests."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("TORCH_CUDA_ARCH_LIST", "CUDAARCHS", "CUDACXX", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    """Two files, each with one fault on CUDA 13."""
    return write(tmp_path / "project", BROKEN)

import os
import signal

import pytest
from compilers import CMAKE_BIN, TORCH, leads_to_a_compiler, need
from trees import BROKEN, write

# A shell starts a background job with Ctrl-C ignored, and archfix would inherit that from pytest.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Hundreds of tests start archfix, and each start would compile its sources again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Hundreds of tests ask CMake for its version.
os.environ["PATH"] = os.pathsep.join([str(CMAKE_BIN), os.environ["PATH"]])

LACKING = "archfix/lacking"


def pytest_addoption(parser):
    parser.addoption(
        "--last-lacking",
        action="store_true",
        help="run only the tests that the last run skipped for lack of a tool",
    )


def pytest_itemcollected(item):
    if leads_to_a_compiler([item.originalname, *item.fixturenames], vars(item.module)):
        item.add_marker("compiles")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--last-lacking"):
        lacking = set(config.cache.get(LACKING, []))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in lacking])
        items[:] = [item for item in items if item.nodeid in lacking]


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache") and not hasattr(config, "workerinput"):
        skipped = terminalreporter.stats.get("skipped", [])
        config.cache.set(LACKING, [r.nodeid for r in skipped if "Skipped: needs " in r.longrepr[2]])


def pytest_runtest_setup(item):
    if item.get_closest_marker("torch"):
        need(TORCH, "the torch extra")
    if item.get_closest_marker("long"):
        need(os.environ.get("ARCHFIX_TEST_STRICT"), "ARCHFIX_TEST_STRICT=1, as it takes long")


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """The developer's git settings and GPU variables must not reach the tests."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("TORCH_CUDA_ARCH_LIST", "CUDAARCHS", "CUDACXX", "NVCC_CCBIN", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    """Two files, each with one fault on CUDA 13."""
    return write(tmp_path / "project", BROKEN)

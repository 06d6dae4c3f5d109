"""The ported library calls on a GPU. Without one, they are built, and every test is skipped."""

import pytest
from compilers import assert_builds
from library_ports import build_cudnn_queries, build_cusparse_routines, build_ffi_extension

from archfix.toolchain.probes import installed_gpus

pytestmark = [pytest.mark.gpu, pytest.mark.torch]


def need_a_gpu():
    if not installed_gpus():
        pytest.skip("needs a GPU")


def test_the_cusparse_wrappers_agree_with_scipy(tmp_path):
    build_cusparse_routines(tmp_path, on_cpu=False)
    need_a_gpu()
    assert "agrees" in assert_builds("python compare.py && python compare.py large", tmp_path)


def test_the_cudnn_queries_keep_to_their_limits(tmp_path):
    build_cudnn_queries(tmp_path, on_cpu=False)
    need_a_gpu()
    assert_builds("./a.out", tmp_path)


def test_an_ffi_operator_agrees_with_torch(tmp_path):
    build_ffi_extension(tmp_path, with_cuda=True)
    need_a_gpu()
    assert "agrees" in assert_builds("python compare.py cuda", tmp_path)

"""Architectures that reach nvcc through variables, options and branches."""

import pytest
from compilers import assert_builds, assert_fails
from gencode_flags import LOOP, G, P
from trees import fixed, plan, write


def test_a_number_is_traced_across_included_files_only():
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\ninclude(cmake/gpus.cmake)\n"
        + LOOP,
        "cmake/gpus.cmake": "set(GPUS 35 80)\n",
        "other/unrelated.cmake": "set(GPUS 35 80)\n",
    }
    assert [(c.path, c.after) for c in plan(files).changes] == [
        ("cmake/gpus.cmake", b"set(GPUS 80)\n")
    ]
    assert (
        fixed("config.mk", "SM = 35\n", {"Makefile": "include config.mk\nF = -arch=sm_$(SM)\n"})
        == "SM = 75\n"
    )


def test_a_live_option_is_added_where_there_is_none():
    option = 'option(WITH_SM{0} "Build for {0}" {1})\n'.format
    branch = "if(WITH_SM{})\n  list(APPEND F {})\nendif()\n".format
    branches = branch(35, G(35)) + branch(70, G(70))
    assert fixed("CMakeLists.txt", option(35, "ON") + option(70, "ON") + branches) == (
        option(35, "OFF")
        + option(70, "OFF")
        + option(75, "ON")
        + f"{branches}\n"
        + branch(75, f"{G(75)} -gencode=arch=compute_75,code=compute_75")
    )


def test_an_option_without_the_ending_of_the_dead_one_is_its_successor():
    options = 'option(CC70_ASYNC "" {})\noption(CC75 "" {})\n'.format
    branch = "if({})\n  list(APPEND F {})\nendif()\n".format
    branches = branch("CC70_ASYNC", G(70)) + branch("CC75", G(75))
    old, new = options("ON", "OFF") + branches, options("OFF", "ON") + branches
    assert fixed("CMakeLists.txt", old) == new


@pytest.mark.parametrize(
    ("value", "flag", "ptx"),
    [
        ("sm_35", "-arch=$(A)", True),
        ("35", "-arch sm_$(A)", True),
        ("35", "-gencode arch=compute_$(A),code=sm_$(A)", False),
    ],
)
def test_a_variable_that_goes_into_arch_has_ptx(value, flag, ptx):
    report = plan({"Makefile": f"A ?= {value}\nk.o:\n\tnvcc {flag} -c k.cu\n"})
    assert ("and newer cards" in report.findings[0].message, not report.notes) == (ptx, ptx)


def test_of_branches_for_520_and_350_only_the_default_changes():
    branch = "ifeq ({0}, $(findstring {0}, $(SM)))\nGEN += {1}\nendif\n".format
    start = "SM = 350\n" + branch(520, P(52))
    assert fixed("Makefile", start + branch(350, P(35))) == start + branch(350, P(75))


def test_a_variable_for_one_architecture_lends_its_style():
    start, rule = f"G50 := {G(50)}\nGEN := ", "\n{0}k.o:\n{0}\tnvcc $(GEN) -c k.cu\n".format
    assert fixed("Makefile", f"{start}$(G50){rule('')}") == f"{start}{G(75)} {P(75)}{rule('')}"
    assert not plan({"Makefile": f"{start}$(G50){rule('#')}"}).findings


def test_a_list_mapped_onto_the_virtual_architecture_stays_one_number(tmp_path):
    flags = "$(SM:%=--gpu-architecture=compute_%) $(SM:%=--gpu-code=sm_%)"
    makefile = f"SM ?= {{}}\nk.o:\n\tnvcc {flags} --dryrun -c k.cu\n".format
    report = plan({"Makefile": makefile(75)}, gpu="8.6 9.0")
    assert report.changes[0].after.decode() == makefile(86)
    assert "yours replaces it" in report.findings[0].message
    assert "9.0 is left out; the build may not run on it" in report.notes[0]
    assert_fails("make", write(tmp_path, {"Makefile": makefile("75 86"), "k.cu": ""}))
    assert_builds("make", write(tmp_path, {"Makefile": makefile(86)}))


def test_the_list_that_switches_options_on_is_fixed_with_their_menu():
    text = (
        "list(APPEND FOUND @chosen)\nforeach(x ${FOUND})\n  set(WITH_${x} ON)\nendforeach()\n"
        "macro(add n)\n  list(APPEND F -gencode=arch=compute_${n},code=sm_${n})\nendmacro()\n"
        "foreach(v @offered)\n  if(${WITH_${v}})\n    add(${v})\n  endif()\nendforeach()\n"
    )

    def lists(chosen, offered):
        return text.replace("@chosen", chosen).replace("@offered", offered)

    assert fixed("a.cmake", lists("50 70", "30 50 70 75")) == lists("75", "75")
    assert fixed("a.cmake", lists("75", "75"), gpu="8.9") == lists("75 89", "75 89")


@pytest.mark.parametrize(("origin", "dead"), [("cuda_version(home)", 0), ("capability()", 1)])
def test_a_plain_major_is_known_by_its_origin(origin, dead):
    text = (
        f"_, major, minor = {origin}\nmajor = int(major)\nif major == 11:\n"
        "    os.environ['TORCH_CUDA_ARCH_LIST'] = '6.0;8.0'\n"
    )
    assert len(plan({"setup.py": text}).changes) == dead


def test_options_that_are_named_for_generations_are_switched(tmp_path):
    def lists(pascal, turing):
        branch = "if(FOR_{})\n  list(APPEND F -gencode=arch=compute_{n},code=sm_{n})\nendif()\n"
        return (
            f'option(FOR_PASCAL "" {pascal})\noption(FOR_TURING "" {turing})\n'
            f"{branch.format('PASCAL', n=60)}{branch.format('TURING', n=75)}"
            "execute_process(COMMAND nvcc ${F} --dryrun -c k.cu COMMAND_ERROR_IS_FATAL ANY)\n"
        )

    assert fixed("a.cmake", lists("ON", "ON")) == lists("OFF", "ON")
    assert fixed("a.cmake", lists("ON", "OFF")) == lists("OFF", "ON")
    assert_fails("cmake -P a.cmake", write(tmp_path, {"a.cmake": lists("ON", "OFF"), "k.cu": ""}))
    assert_builds("cmake -P a.cmake", write(tmp_path, {"a.cmake": lists("OFF", "ON")}))


@pytest.mark.parametrize(
    ("name", "command", "edited"),
    [
        ("CUDA_FOUND", "find_package(CUDA)", True),
        ("HAVE_CUDA", "include(Detect)", True),
        ("NVCC", "find_program(NVCC nvcc)", True),
        ("USE_CUDA", "include(Detect)", False),
    ],
)
def test_a_command_may_set_a_variable_that_was_off(name, command, edited):
    lists = (
        f"set({name} OFF)\n{command}\nif({name})\n  set(CUDA_NVCC_FLAGS -O3;-arch sm_30)\nendif()\n"
    )
    assert ("-O3;-arch sm_75" in fixed("CMakeLists.txt", lists)) == edited


@pytest.mark.parametrize(
    ("codes", "flags", "expected"),
    [
        ("sm_37,sm_70,sm_80", "-arch=$(VIRTUAL) --gpu-code=$(CODES),$(VIRTUAL)", "sm_75,sm_80"),
        ("sm_35", "-gencode arch=$(VIRTUAL),code=$(CODES)", "sm_75"),
    ],
)
def test_whole_codes_in_variables(codes, flags, expected, tmp_path):
    text = f"VIRTUAL = compute_35\nCODES ?= {codes}\nall:\n\tnvcc {flags} -c a.cu\n"
    assert_fails("make", write(tmp_path, {"Makefile": text, "a.cu": ""}))
    after = fixed("Makefile", text)
    assert f"?= {expected}\n" in after
    assert_builds("make", write(tmp_path, {"Makefile": after}))


def test_of_a_menu_of_variables_only_the_default_changes():
    text = (
        "GPU = KEPLER\nFOR_KEPLER = -arch=sm_35\nFOR_VOLTA = -arch=sm_70\n"
        "all:\n\tnvcc $(FOR_$(GPU)) -c a.cu\n"
    )
    assert fixed("Makefile", text) == text.replace("35", "75")


@pytest.mark.parametrize("gpu", ["", "9.0"])
@pytest.mark.parametrize(
    "origin",
    [
        "set(A 60 70 80)",
        'set(A "60;70;80")',
        "add_library(base INTERFACE)\n"
        "set_target_properties(base PROPERTIES CUDA_ARCHITECTURES 60 70 80)\n"
        "get_target_property(A base CUDA_ARCHITECTURES)",
    ],
)
def test_a_list_that_reaches_an_unquoted_property_arrives_whole(origin, gpu, tmp_path):
    text = (
        f"cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\n{origin}\n"
        "add_library(t INTERFACE)\nset_target_properties(t PROPERTIES CUDA_ARCHITECTURES ${A})\n"
    )
    show = 'get_target_property(got t CUDA_ARCHITECTURES)\nmessage("[${got}]")\n'
    write(tmp_path, {"CMakeLists.txt": fixed("CMakeLists.txt", text, gpu=gpu) + show})
    assert f"[75;80{';90' * bool(gpu)}]" in assert_builds("cmake -B build", tmp_path)


@pytest.mark.parametrize(
    ("rest", "after"), [("-O3", "-O3"), (G(35), f"{G(75)} {P(75)}")], ids=["a flag", "a list"]
)
def test_flags_may_follow_the_value_of_arch(rest, after):
    recipe = "a.o:\n\tnvcc -arch=$(SM) -c a.cu\n"
    assert fixed("Makefile", f"SM = sm_35 {rest}\n{recipe}") == f"SM = sm_75 {after}\n{recipe}"


@pytest.mark.parametrize(("otherwise", "fix"), [(30, "safe"), (80, "unsafe")])
def test_a_choice_by_toolkit_is_mended_where_every_arm_fails(otherwise, fix):
    makefile = (
        'V = $(shell nvcc --version | tail -1)\nifeq "$(V)" "release 5.5"\nF = -arch sm_20\n'
        f"else\nF = -arch sm_{otherwise}\nendif\na.o:\n\tnvcc $(F) -c a.cu\n"
    )
    assert {finding.fix for finding in plan({"Makefile": makefile}).findings} == {fix}


def test_a_new_switch_does_not_share_its_branch_with_an_old_one():
    text = 'option(CC35 "" OFF)\noption(CC35_PLAIN "" ON)\nif(CC35 OR CC35_PLAIN)\n'
    text += "  list(APPEND CUDA_NVCC_FLAGS -gencode=arch=compute_35,code=sm_35)\nendif()\n"
    after = fixed("CMakeLists.txt", text)
    assert 'option(CC75_PLAIN "" ON)' in after
    assert "if(CC75_PLAIN)\n  list(APPEND CUDA_NVCC_FLAGS -gencode=arch=compute_75," in after

"""Includes the Thrust header that declares a name which the compiler did not find."""

from collections.abc import Iterator

from archfix.cpp.includes import add_include
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

# These arrive through so many other headers that only a log can show that one is missing.
NAMES = {
    "binary_search": "binary_search lower_bound upper_bound equal_range",
    "complex": "complex",
    "copy": "copy copy_n",
    "device_delete": "device_delete",
    "device_free": "device_free",
    "device_malloc": "device_malloc",
    "device_malloc_allocator": "device_malloc_allocator",
    "device_new": "device_new",
    "device_ptr": "device_ptr device_pointer_cast",
    "device_vector": "device_vector",
    "equal": "equal",
    "fill": "fill fill_n",
    "find": "find find_if find_if_not",
    "for_each": "for_each for_each_n",
    "functional": "plus minus multiplies divides negate maximum minimum less greater equal_to",
    "gather": "gather gather_if",
    "generate": "generate generate_n",
    "inner_product": "inner_product",
    "iterator/counting_iterator": "counting_iterator make_counting_iterator",
    "iterator/permutation_iterator": "permutation_iterator make_permutation_iterator",
    "iterator/transform_iterator": "transform_iterator make_transform_iterator",
    "iterator/zip_iterator": "zip_iterator make_zip_iterator",
    "logical": "all_of any_of none_of",
    "memory": "raw_pointer_cast",
    "random": "default_random_engine uniform_real_distribution uniform_int_distribution",
    "reduce": "reduce reduce_by_key",
    "replace": "replace replace_if replace_copy replace_copy_if",
    "scan": "inclusive_scan exclusive_scan inclusive_scan_by_key exclusive_scan_by_key",
    "scatter": "scatter scatter_if",
    "shuffle": "shuffle",
    "swap": "swap swap_ranges",
    "transform": "transform transform_if",
    "transform_scan": "transform_inclusive_scan transform_exclusive_scan",
}


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    short, code = hit.fields["name"], project.code(source)
    name = f"thrust::{short}"
    headers = [f"thrust/{stem}.h" for stem, names in NAMES.items() if short in names.split()]
    headers += [entry.header for entry in hit.rule.include if name in entry.names]
    # The first use, as the log may name only a later one.
    use = min(code.uses(name), default=None)
    if use and headers and (edits := add_include(code, headers[0], use.start)):
        message = f"{name} needs <{headers[0]}>, which no other header brings along now"
        yield Fault(source, use.start, message, edits)

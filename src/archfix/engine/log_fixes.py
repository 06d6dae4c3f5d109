"""The fixes that need a compiler's evidence, at the places that a log names."""

from collections.abc import Iterator

from archfix.catalogue import Rule
from archfix.engine.checking import module_of
from archfix.engine.planner import FromLog
from archfix.logs.hits import Scan
from archfix.logs.places import local_path
from archfix.project import Project
from archfix.text.faults import Fault, Note


def fixes_from(scan: Scan) -> FromLog:
    def faults(project: Project) -> Iterator[tuple[Rule, Fault | Note]]:
        for hit in (hit for hits in scan.hits.values() for hit in hits if hit.rule.needs_log):
            if path := local_path(hit.path, project.paths("cpp")):
                fix = module_of(hit.rule).fix_from_log
                yield from ((hit.rule, fault) for fault in fix(project.files[path], hit, project))
            else:
                name = hit.path or "a file"
                yield hit.rule, Note(f"The log names {name}, which is not in this tree.")

    return faults

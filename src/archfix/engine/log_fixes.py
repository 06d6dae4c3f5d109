"""The fixes that need a compiler's evidence, at the places that a log names."""

from collections.abc import Iterator

from archfix.catalogue import Rule
from archfix.engine.checking import module_of
from archfix.engine.planner import FromLog
from archfix.logs.diagnosis import Run, diagnose_scan
from archfix.logs.hits import Hit, Scan
from archfix.logs.places import local_path
from archfix.project import Project
from archfix.project.tables import fix_table_from_log, rewrite_file_from_log
from archfix.results import Report
from archfix.text.faults import Fault, Note
from archfix.text.source import Source


def fixes_from(scan: Scan) -> FromLog:
    def faults(project: Project) -> Iterator[tuple[Rule, Fault | Note]]:
        rewritten = set()
        hits = (hit for hits in scan.hits.values() for hit in hits)
        placed = [(hit, local_path(hit.path, project.paths("cpp"))) for hit in hits]
        for hit, path in placed:
            for place in {path or "", ""}:
                project.files.errors.setdefault((hit.rule.id, place), []).append(hit.evidence)
        for hit, path in placed:
            rule = hit.rule
            if not rule.needs_log:
                continue
            if fix_build := getattr(module_of(rule), "fix_build_from_log", None):
                yield from ((rule, fault) for fault in fix_build(hit, project))
            if path:
                source, name = project.files[path], hit.fields.get("gone", "")
                # A file's later errors would ask for the same edits.
                if (rule.id, path, name) not in rewritten:
                    rewritten.add((rule.id, path, name))
                    yield from (
                        (rule, f) for f in rewrite_file_from_log(rule, source, name, project)
                    )
                yield from ((rule, fault) for fault in _fixes(hit, source, project))
            elif not fix_build and rule.area != "environment":
                name = hit.path or "a file"
                yield rule, Note(f"The log names {name}, which is not in this tree.")

    return faults


def _fixes(hit: Hit, source: Source, project: Project) -> Iterator[Fault]:
    yield from fix_table_from_log(hit.rule, source, hit.line_in(source), hit.fields, project)
    if fix := getattr(module_of(hit.rule), "fix_from_log", None):
        yield from fix(source, hit, project)


def advice_from(scan: Scan, report: Report) -> Iterator[str]:
    """What `diagnose` would say of the log's causes for which the tree shows no finding."""
    found = {finding.rule for finding in report.findings}
    for cause in diagnose_scan(scan, Run(None, applied=scan.hits)).causes:
        hits = scan.hits.get(cause.rule)
        has_advice = hits and (hits[0].signature.remedy or hits[0].rule.remedy)
        if has_advice and cause.rule not in found:
            yield f"The log shows: {cause.message}. {cause.remedy}"

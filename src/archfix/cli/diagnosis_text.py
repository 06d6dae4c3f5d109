"""A diagnosis as a person reads it: the causes, each with its remedy, then the other errors."""

import archfix
from archfix.cli.terminal import PART_NAMES, Printer, counted


def print_diagnosis(diagnosis: "archfix.Diagnosis", say: Printer) -> None:
    if diagnosis.toolchain.keys() - {"os"}:
        parts = (
            value if part in ("os", "msvc") else f"{PART_NAMES.get(part, part)} {value}"
            for part, value in diagnosis.toolchain.items()
        )
        say(f"The log shows: {', '.join(parts)}")
    for number, cause in enumerate(diagnosis.causes, 1):
        say.paragraph(f"{number}. {cause.message} [{cause.rule}]", bold=True)
        say(f"   Seen {counted(cause.count, 'time')}: {cause.evidence}")
        say(f"   {cause.remedy}", "green")
    if not diagnosis.causes and diagnosis.first_error:
        say("No known cause. The first real error is:")
        say(f"  {diagnosis.first_error}")
        say("Cure that one first: later errors often follow from it.")
    elif not diagnosis.causes:
        say("No known cause, and archfix recognises no line of the log as an error.")
    _print_unexplained(diagnosis, say)
    for note in diagnosis.notes:
        say.paragraph(note)


def _print_unexplained(diagnosis: "archfix.Diagnosis", say: Printer) -> None:
    if not diagnosis.causes:
        for error in diagnosis.unexplained[:1]:
            if error.advice:
                say(error.advice, "green")
    elif diagnosis.unexplained:
        say.paragraph("Errors with no known cause, which may follow from those above:", bold=True)
        for error in diagnosis.unexplained:
            place = f"{error.path}:{error.line}: " if error.path else ""
            say(f"   {place}{error.message}")
            if error.advice:
                say(f"   {error.advice}", "green")

"""`rules` and `explain`."""

import re
from typing import Annotated

import typer

from archfix.cli import options as flags
from archfix.cli.terminal import Printer, print_fields


def rules(patches: flags.Patches = None, output: flags.Output = flags.Format.text) -> None:
    """List the rules, and the causes that only diagnose reports."""
    from archfix.catalogue import load_catalogue
    from archfix.manual import summary

    catalogue = load_catalogue(patches or ()).values()
    if output is flags.Format.json:
        print_fields(rules=[summary(rule) for rule in catalogue])
        return
    say, width, area = Printer(), max(len(rule.id) for rule in catalogue), None
    for rule in catalogue:
        if rule.area != area:
            if area:
                say()
            say(rule.area, bold=True)
            area = rule.area
        say(f"  {rule.id:{width}}  {rule.fix:6}  {rule.title}")


def explain(
    rule_id: Annotated[
        str, typer.Argument(metavar="ID", help="A rule's id, from `archfix rules`.")
    ],
    patches: flags.Patches = None,
    output: flags.Output = flags.Format.text,
) -> None:
    """Show one rule's error, cause and example."""
    from archfix.catalogue import load_catalogue, rule_named
    from archfix.manual import example_diff, page, summary

    rule = rule_named(load_catalogue(patches or ()), rule_id)
    if output is flags.Format.json:
        print_fields(**summary(rule), example=example_diff(rule))
    else:
        for line in re.sub(r"(?m)^```\w*\n|\A### ", "", page(rule) + "\n").rstrip().split("\n"):
            Printer()(line)

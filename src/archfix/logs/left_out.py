"""The optional packages that CMake found, refused for their version, and went on without."""

import re
from collections.abc import Iterator

_REFUSED = re.compile(
    r"CMake Warning at [^\n]{1,400}\(find_package\):\s+Could not find a configuration file for "
    r'package\s+"(?P<name>[^"\n]{1,80})"[^"]{1,80}"(?P<asked>[^"\n]{1,40})"\.\s'
    r"[^\0]{0,600}?, version: (?P<installed>\d[\w.]{0,40})"
)


def left_out_in(text: str) -> Iterator[str]:
    for found in _REFUSED.finditer(text):
        yield (
            f"CMake went on without {found['name']}: the project asks for {found['asked']}, and "
            f"{found['installed']} is installed. To try it, drop the version from find_package."
        )

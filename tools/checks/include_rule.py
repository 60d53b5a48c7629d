"""Which folder may include which."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

# Beside itself and base.
MAY_INCLUDE = {
    "base": "",
    "config": "",
    "protocol": "",
    "net": "config protocol",
    "storage": "protocol",
    "offsets": "",
    "broker": "config protocol net storage",
    "cluster": "config protocol net offsets",
    "mirror": "config protocol offsets cluster",
    "failover": "config protocol offsets cluster mirror",
    "app": "config protocol net storage offsets broker cluster mirror failover",
}
OUTSIDE_THE_PRODUCT = {"integration-tests", "benchmarks", "examples"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
ASIO = re.compile(r"(boost/)?asio[/.]")


def objection(file: PurePath, header: str, quoted: bool) -> str | None:
    """Why `file` may not include `header`, if it may not."""
    folder, parts = file.parts[0], header.split("/")
    ours = parts[0] in MAY_INCLUDE or parts[0] in OUTSIDE_THE_PRODUCT
    if ".." in parts or (quoted and not ours):
        return 'write our headers as "folder/file.h", and others in <>'
    if folder in OUTSIDE_THE_PRODUCT:
        uses_codec = folder == "integration-tests" and parts[0] == "protocol"
        return "integration tests must not judge our codec with our codec" if uses_codec else None
    if ASIO.match(header) and not (file.parent == PurePath("net") and file.suffix == ".cpp"):
        return "Asio is slow to compile, so only net/*.cpp includes it"
    # The system has a <net/if.h> and the like, which are not ours.
    if not ours or not (quoted or Path(header).exists()):
        return None
    if parts[0] not in {folder, "base", *MAY_INCLUDE[folder].split()}:
        return f"{folder}/ may not include {parts[0]}/"
    if "testing" in parts and not (file.stem.endswith("_test") or "testing" in file.parts):
        return "only tests may include a testing/ header"
    return None


def violations(file: PurePath, text: str) -> Iterator[str]:
    if file.parts[0] not in {*MAY_INCLUDE, *OUTSIDE_THE_PRODUCT}:
        yield f"{file}: error: its folder has no include rule; add one to tools/checks/include_rule.py"
        return
    for number, line in enumerate(text.splitlines(), start=1):
        if (include := INCLUDE.match(line)) and (why := objection(file, include[2], include[1] == '"')):
            yield f"{file}:{number}: error: {include[2]}: {why}"


def check(files: list[Path]) -> bool:
    found = [violation for file in files for violation in violations(file, file.read_text(encoding="utf-8"))]
    for violation in found:
        print(violation, flush=True)
    return not found

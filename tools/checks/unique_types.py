"""No two files define a type of one name. The linker would silently give both the same inline members."""

import re
from collections.abc import Iterator
from pathlib import Path

# clang-format puts all three at the start of a line.
NAMESPACE = re.compile(r"namespace ?([\w:]*) \{$")
NAMESPACE_END = "}  // namespace"
DEFINITION = re.compile(r"(?:struct|class|enum class) (\w+)(?: final)?(?: :[^:].*| \{.*)$")


def types_in(text: str) -> Iterator[str]:
    """The full names of the types that are defined outside any unnamed namespace."""
    namespaces: list[str] = []
    for line in text.splitlines():
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith(NAMESPACE_END):
            namespaces = namespaces[:-1]
        elif (defined := DEFINITION.match(line)) and "" not in namespaces:
            yield "::".join([*namespaces, defined[1]])


def check(files: list[Path]) -> bool:
    homes: dict[str, Path] = {}
    unique = True
    for file in files:
        for name in types_in(file.read_text(encoding="utf-8")):
            if homes.setdefault(name, file) != file:
                print(f"{file}: error: {homes[name]} also defines {name}; rename one", flush=True)
                unique = False
    return unique

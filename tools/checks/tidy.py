"""Runs clang-tidy on what has changed.

A pass is remembered under a hash of all that it rests on: the tool, its settings, the flags, and the content of every
file that the unit reads. The paths of the clone and of the build folder are left out, so clones share the results.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

KEEP_SECONDS = 30 * 24 * 3600


@dataclass
class Unit:
    source: Path
    directory: str
    arguments: list[str]
    reads: set[Path] = field(default_factory=set)  # Empty if it does not preprocess.


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


@functools.cache
def clang_in_place_of(compiler: str) -> list[str]:
    """A clang command that reads the same C and C++ libraries as `compiler`, a GCC."""
    report = subprocess.check_output([compiler, "-xc++", "-E", "-v", os.devnull], stderr=subprocess.STDOUT, text=True)
    searched = report.partition("<...> search starts here:\n")[2].partition("End of search list")[0].splitlines()
    # Each compiler needs its own intrinsics.
    swap = {
        Path(output_of(compiler, "-print-file-name=include")).resolve(): Path(
            output_of("clang-22", "-print-resource-dir")
        )
        / "include"
    }
    folders = [Path(line.strip()).resolve() for line in searched]
    return ["clang++", "-nostdinc", *(f"-isystem{swap.get(folder, folder)}" for folder in folders)]


def read_units(build: Path) -> list[Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *flags = shlex.split(entry["command"])
        # Compiler warnings are GCC's to judge.
        flags = [flag for flag in flags if not flag.startswith("-W")]
        source = Path(entry["file"]).resolve()
        units[source] = Unit(source, entry["directory"], clang_in_place_of(compiler) + flags)
    return list(units.values())


def write_database(units: list[Unit], database: Path) -> None:
    entries = [{"file": str(unit.source), "directory": unit.directory, "arguments": unit.arguments} for unit in units]
    database.write_text(json.dumps(entries))


def scan(units: list[Unit], database: Path, jobs: int) -> None:
    """Fills in what each unit reads. Errors are left for clang-tidy to report."""
    command = ["clang-scan-deps", f"-compilation-database={database}", "-format=experimental-full", "-j", str(jobs)]
    report = json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)
    resolve = functools.cache(lambda name: Path(name).resolve())
    by_source = {unit.source: unit for unit in units}
    for scanned in report["translation-units"]:
        for step in scanned["commands"]:
            by_source[resolve(step["input-file"])].reads = set(map(resolve, step["file-deps"]))


def choose(units: list[Unit], files: list[Path]) -> tuple[list[Unit], list[Path]]:
    """Units that between them read all of `files`, and the files that no unit reads."""
    wanted = {file.resolve() for file in files}
    chosen = [unit for unit in units if unit.source in wanted]
    wanted = wanted.difference(*(unit.reads | {unit.source} for unit in chosen))
    for unit in sorted(units, key=lambda unit: len(unit.reads)):
        if wanted & unit.reads:
            chosen.append(unit)
            wanted -= unit.reads
    return chosen, sorted(wanted)


class Passes:
    """The cache: an empty file for each pass, touched whenever it is used."""

    def __init__(self, build: Path) -> None:
        self.folder = Path(os.environ["ANTIPODE_CACHE"]) / "clang-tidy"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.build, self.clone = str(build.resolve()), str(Path.cwd())
        self.version = output_of("clang-tidy", "--version").splitlines()[:2]  # Later lines name the host's CPU.
        self.digest = functools.cache(lambda file: hashlib.sha256(file.read_bytes()).hexdigest())

    def marker(self, unit: Unit) -> Path:
        settings = [file for folder in unit.source.parents if (file := folder / ".clang-tidy").exists()]
        files = sorted(self.anonymous(f"{file} {self.digest(file)}") for file in [*unit.reads, *settings])
        facts = [self.version, [self.anonymous(argument) for argument in unit.arguments], files]
        return self.folder / hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def anonymous(self, text: str) -> str:
        return text.replace(self.build, "<build>").replace(self.clone, "<clone>")

    def prune(self) -> None:
        for marker in self.folder.iterdir():
            if marker.stat().st_mtime < time.time() - KEEP_SECONDS:
                marker.unlink(missing_ok=True)


def lint(unit: Unit, marker: Path, database: Path, started: float) -> bool:
    if not marker.exists():
        command = ["clang-tidy", "--quiet", f"-p={database.parent}", str(unit.source)]
        run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if run.returncode != 0:
            print(run.stdout, end="", flush=True)
            return False
        if not unit.reads or any(file.stat().st_mtime > started for file in unit.reads):
            return True  # What passed is not known to be what was hashed.
    marker.touch()
    return True


def check(files: list[Path], build: Path, jobs: int) -> bool:
    started = time.time()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        database = Path(scratch) / "compile_commands.json"
        units = read_units(build)
        write_database(units, database)
        scan(units, database, jobs)
        chosen, unread = choose(units, files)
        for file in unread:
            print(f"{file}: error: no CMake target compiles or includes it, so it cannot be checked")

        passes = Passes(build)
        passes.prune()
        markers = [passes.marker(unit) for unit in chosen]
        print(f"clang-tidy: {len(chosen)} units, {sum(map(Path.exists, markers))} cached", flush=True)
        results = list(pool.map(functools.partial(lint, database=database, started=started), chosen, markers))
    return all(results) and not unread

"""What tools/format and tools/lint run, from the top of the repository."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from . import include_rule, tidy, unique_types

RUFF = ("ruff", "--quiet", "--config", "tools/checks/ruff.toml")


def list_files(paths: list[str], *suffixes: str) -> list[Path]:
    """The files under `paths` that git tracks or would track."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    files = map(Path, subprocess.check_output(command, text=True).split("\0"))
    return sorted(file for file in files if file.suffix in suffixes and file.is_file())


def run_on(files: list[Path], *command: str) -> bool:
    return not files or subprocess.run([*command, *files], check=False).returncode == 0


def lint(cpp: list[Path], python: list[Path], build: Path, jobs: int) -> bool:
    tests = [file for file in python if file.stem.endswith("_test")]
    typed = [file for file in python if file not in tests]
    passed = {
        "clang-format (`make format` mends it)": run_on(cpp, "clang-format", "--dry-run", "--Werror"),
        "include rule": include_rule.check(cpp),
        "unique type names": unique_types.check(cpp),
        "ruff format (`make format` mends it)": run_on(python, *RUFF, "format", "--check"),
        "ruff": run_on(python, *RUFF, "check"),
        "mypy": run_on(typed, "mypy", "--strict", "--explicit-package-bases", "--cache-dir", "build/mypy"),
        "Python tests": run_on(tests, "python", "-m", "unittest", "--quiet", "--buffer"),
        "clang-tidy": not cpp or tidy.check(cpp, configure(build), jobs),
    }
    for name, ok in passed.items():
        if not ok:
            print(f"failed: {name}", file=sys.stderr)
    return all(passed.values())


def configure(build: Path) -> Path:
    command = ["tools/with-env", "environment.yml", "cmake", "--preset", "release", "-B", str(build)]
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
        sys.exit("error: CMake failed, and clang-tidy needs its compile commands")
    return build


def main() -> bool:
    parser = argparse.ArgumentParser(prog="tools/checks")
    parser.add_argument("action", choices=["format", "lint"])
    parser.add_argument("paths", nargs="*", help="files or folders, from the top of the repository (default: all)")
    parser.add_argument("--build", type=Path, default=Path("build/release"), help="CMake's build folder")
    parser.add_argument("--jobs", type=int, default=os.process_cpu_count())
    options = parser.parse_intermixed_args()
    for path in options.paths:
        if not Path(path).exists():
            parser.error(f"{path} does not exist")

    cpp, python = list_files(options.paths, ".cpp", ".h"), list_files(options.paths, ".py")
    if not cpp and not python:
        parser.error("those paths hold no C++ or Python")
    if options.action == "format":
        return run_on(cpp, "clang-format", "-i") and run_on(python, *RUFF, "format")
    return lint(cpp, python, options.build, options.jobs)


sys.exit(0 if main() else 1)

# The format and lint tools. They read the headers of the toolchain in environment.yml.
channels: [conda-forge]
dependencies:
  - clang-tools=22
  - clang-22
  - python=3.13
  - ruff
  - mypy

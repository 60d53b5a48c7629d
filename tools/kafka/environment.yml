# Java and Maven for a machine that has neither. Beside the compilers they would solve to Java 11.
channels: [conda-forge]
dependencies:
  - openjdk=17
  - maven

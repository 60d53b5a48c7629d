channels: [conda-forge]
dependencies:
  - python=3.13
  - kafka-python>=2.2

channels: [conda-forge]
dependencies:
  - python=3.13
  - pip
  - pip:
      - kafka-python==2.3.0

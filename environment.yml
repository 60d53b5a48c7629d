# What `make build` needs. The checks add tools/checks-environment.yml.
channels: [conda-forge]
dependencies:
  - gxx=15
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - mold
  - pkg-config
  - libboost-headers
  - librdkafka>=2.14
  - tomlplusplus
  - sqlitecpp
  - spdlog
  - gtest
  - gmock
  - rapidcheck
  - cli11
  - isa-l
  - zstd
  - lz4-c
  - snappy
  - libdeflate
  - re2
  - nlohmann_json

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

antipode_folder(benchmarks USES harness PUBLIC PkgConfig::RDKAFKA)

add_executable(antipode_bench main.cpp)
target_link_libraries(antipode_bench PRIVATE antipode_benchmarks CLI11::CLI11)

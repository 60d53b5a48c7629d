find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(antipode_harness STATIC ${sources})
target_include_directories(antipode_harness PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(antipode_harness PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
                      PRIVATE PkgConfig::RDKAFKA OpenSSL::SSL)

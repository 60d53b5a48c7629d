find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

antipode_folder(app USES base config net offsets storage broker cluster mirror failover PUBLIC nlohmann_json::nlohmann_json)

add_executable(antipode main.cpp)
target_link_libraries(antipode PRIVATE antipode_app CLI11::CLI11)
target_compile_definitions(antipode PRIVATE ANTIPODE_VERSION="${PROJECT_VERSION}")
set_target_properties(antipode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

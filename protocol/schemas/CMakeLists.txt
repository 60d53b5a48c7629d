find_package(nlohmann_json REQUIRED)
set(unpacked ${CMAKE_CURRENT_BINARY_DIR}/unpacked)

add_executable(protocol_schema_test schema_test.cpp)
target_link_libraries(protocol_schema_test PRIVATE antipode_protocol nlohmann_json::nlohmann_json GTest::gtest_main)
target_compile_definitions(protocol_schema_test PRIVATE ANTIPODE_SCHEMAS="unpacked/common/message")

add_test(NAME protocol_schema_unpack
         COMMAND ${CMAKE_COMMAND} -DDESTINATION=${unpacked} -P ${CMAKE_CURRENT_SOURCE_DIR}/unpack.cmake)
add_test(NAME protocol_schema COMMAND protocol_schema_test)
set_tests_properties(protocol_schema_unpack PROPERTIES LABELS integration FIXTURES_SETUP kafka_schemas)
set_tests_properties(protocol_schema PROPERTIES LABELS integration FIXTURES_REQUIRED kafka_schemas)

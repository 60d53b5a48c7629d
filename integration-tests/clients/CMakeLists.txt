# Unmodified Kafka clients against local logs.
set(program client_test)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(client_test ${sources} ../samples.cpp)
target_link_libraries(client_test PRIVATE antipode_harness GTest::gmock GTest::gtest_main)
add_dependencies(client_test antipode)
list(APPEND locations ANTIPODE_WITH_ENV=${PROJECT_SOURCE_DIR}/tools/with-env)

antipode_suites(integration librdkafka "ClientRecords;ClientTransactions;ClientGroups;ClientLimits")
antipode_suites(integration cleaning ClientCleaning)
antipode_suites(integration java "JavaTools;JavaPrograms")
antipode_suites(integration python KafkaPython)
antipode_suites(integration mirror-readers MirrorReaders)
antipode_suites(slow go "GoClients;GoMirrorReaders")

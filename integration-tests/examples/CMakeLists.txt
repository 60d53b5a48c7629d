# The programs under examples/, each crossing a failover with its real engine.
set(program example_test)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(example_test ${sources})
target_link_libraries(example_test PRIVATE antipode_scenario)
add_dependencies(example_test antipode)
list(APPEND locations ANTIPODE_WITH_ENV=${PROJECT_SOURCE_DIR}/tools/with-env)

foreach(suite KafkaPythonExample SparkExample SparkOnLocalLogs FlinkExample StormExample)
  antipode_suites(slow ${suite} ${suite})
  # The first run downloads the engine.
  set_tests_properties(slow.${suite} PROPERTIES RUN_SERIAL ON TIMEOUT 1800)
endforeach()

add_subdirectory(harness)

add_library(antipode_scenario STATIC samples.cpp scenario.cpp traffic.cpp)
target_link_libraries(antipode_scenario PUBLIC antipode_harness GTest::gmock GTest::gtest_main)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(samples|scenario|traffic)\\.cpp$")
add_executable(integration_test ${sources})
target_link_libraries(integration_test PRIVATE antipode_scenario)

set(locations ANTIPODE_KAFKA_JARS_TOOL=${PROJECT_SOURCE_DIR}/tools/kafka-jars)
if(TARGET antipode)
  add_dependencies(integration_test antipode)
  list(APPEND locations ANTIPODE_BINARY=$<TARGET_FILE:antipode>)
endif()

set(program integration_test)

# Runs some suites of `program` in one process, where they share a pair of clusters.
# Further arguments are for its environment.
function(antipode_suites label name suites)
  list(TRANSFORM suites APPEND ".*")
  list(JOIN suites ":" filter)
  add_test(NAME ${label}.${name} COMMAND ${program} --gtest_filter=${filter})
  # GoogleTest exits with 0 when a filter selects nothing.
  set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT "${locations};${ARGN}"
                       FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

add_subdirectory(clients)
add_subdirectory(failover)

antipode_suites(integration harness "Checker;Harness")
antipode_suites(integration copying "Copying;StrictTarget;Load")
antipode_suites(integration topics "Topics;Parking;Loops")
antipode_suites(integration groups "Groups;Translate;SparkFiles")
antipode_suites(integration commands "Daemon;Check;Status;Pause;Usage;BadServer")
antipode_suites(integration crashes "Crashes;Takeover")
antipode_suites(integration local-flows "IntoLocal;FromLocal;LocalCrashes")
antipode_suites(integration local-retention LocalRetention)
antipode_suites(integration local-full-disk LocalFullDisk)
antipode_suites(integration demo Demo)
antipode_suites(integration security "Mechanisms;Logins;LocalTls")
antipode_suites(integration three-brokers "ThreeBrokers")
set_tests_properties(integration.three-brokers PROPERTIES RUN_SERIAL ON)

antipode_suites(slow long-waits "LongWaits")
antipode_suites(slow local-holds LocalHolds)
antipode_suites(slow old-formats "OldFormats")
antipode_suites(slow scale "Scale")
antipode_suites(slow security "Replacing;RefusedLogins;SilentTls")
foreach(version 2.8.2 3.9.1)
  antipode_suites(slow harness-${version} Harness ANTIPODE_SOURCE_KAFKA=${version} ANTIPODE_TARGET_KAFKA=${version})
  set(core "Copying;StrictTarget;Topics;Groups;Crashes")
  antipode_suites(slow from-${version} "${core}" ANTIPODE_SOURCE_KAFKA=${version})
  antipode_suites(slow to-${version} "${core}" ANTIPODE_TARGET_KAFKA=${version})
endforeach()

find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
add_custom_target(unit-tests)

# Makes the current folder the library `antipode_NAME`, and its *_test.cpp files the program `NAME_test`.
# USES names other folders; PUBLIC and PRIVATE name outside libraries; TEST_LIBRARIES are for the tests alone.
function(antipode_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PUBLIC;PRIVATE;TEST_LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB tests CONFIGURE_DEPENDS *_test.cpp testing/*.cpp)
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cpp$")
  list(TRANSFORM arg_USES PREPEND antipode_)

  add_library(antipode_${name} STATIC ${sources})
  target_include_directories(antipode_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(antipode_${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  if(tests)
    add_executable(${name}_test ${tests})
    target_include_directories(${name}_test SYSTEM PRIVATE ${RAPIDCHECK_INCLUDE_DIR})
    target_link_libraries(${name}_test PRIVATE antipode_${name} GTest::gmock GTest::gtest_main
                          ${RAPIDCHECK_LIBRARY} ${arg_TEST_LIBRARIES})
    add_dependencies(unit-tests ${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test)
    # A fixed seed makes property tests repeatable.
    set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endfunction()

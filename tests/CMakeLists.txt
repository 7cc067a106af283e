find_package(GTest REQUIRED)

# One program for each layer that has tests, linked to that layer alone.
set(verification "")
foreach(layer IN LISTS TENSORMETA_LAYERS)
  if(layer STREQUAL passes)
    set(verification support/verify_every_trace.cc)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(sources)
    add_executable(${layer}_test ${sources} ${verification})
    tensormeta_compile_options(${layer}_test <gmock/gmock.h>)
    target_compile_options(${layer}_test PRIVATE -O0)
    target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${layer}_test PRIVATE tensormeta::${layer} GTest::gmock_main)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  endif()
endforeach()

# The example is a project of its own, built against an installed copy.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
add_test(NAME install
         COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix} --component cpp)
add_test(NAME example
         COMMAND ${CMAKE_CTEST_COMMAND}
                 --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/example
                 --build-generator ${CMAKE_GENERATOR} --build-makeprogram ${CMAKE_MAKE_PROGRAM}
                 --build-options -DCMAKE_PREFIX_PATH=${prefix} "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
                 --test-command attention)
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(example PROPERTIES
  FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "The result is float32\\[batch, seq, 512\\]")

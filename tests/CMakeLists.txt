find_package(GTest REQUIRED)

# One program for each layer that has tests, linked to that layer alone.
foreach(layer IN ITEMS meta prims clang_ops torch_ops passes opinfo)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(sources)
    add_executable(${layer}_test ${sources})
    tensormeta_compile_options(${layer}_test <gmock/gmock.h>)
    target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${layer}_test PRIVATE tensormeta::${layer} GTest::gmock_main)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  endif()
endforeach()

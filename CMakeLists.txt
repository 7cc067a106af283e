cmake_minimum_required(VERSION 3.25)
project(tensormeta VERSION 0.1.0 LANGUAGES CXX)

option(TENSORMETA_PYTHON "Build the Python module" OFF)
option(TENSORMETA_IN_PLACE "Put the Python module beside its sources, for development" OFF)
option(TENSORMETA_TESTS "Build the C++ tests" OFF)
option(TENSORMETA_FUZZERS "Build the fuzzers with libFuzzer" OFF)
option(TENSORMETA_BENCHMARKS "Build the C++ benchmarks" OFF)
option(TENSORMETA_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Ops are small and many, so -O3 mostly adds build time.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

# The one list of layers. Each links only to those before it.
set(hash_tables absl::flat_hash_map absl::flat_hash_set absl::hash absl::strings)
tensormeta_layer(meta LINKS absl::inlined_vector absl::span absl::function_ref absl::int128
                 PRIVATE_LINKS ${hash_tables})
tensormeta_layer(prims NAMESPACE prims FIRST_FAMILIES runtime PRIVATE_LINKS ${hash_tables})
tensormeta_layer(clang_ops NAMESPACE clang)
tensormeta_layer(torch_ops NAMESPACE torch DERIVE DeriveForms)
tensormeta_layer(passes PRIVATE_LINKS ${hash_tables})
tensormeta_layer(opinfo)
# Its tables are long, and run once. At -O1, g++ 12 takes an empty InlinedVector for uninitialised.
if(NOT MSVC)
  target_compile_options(tensormeta_opinfo PRIVATE $<$<CONFIG:Release>:-O1 -Wno-uninitialized>)
endif()
include(cmake/Install.cmake)

if(TENSORMETA_PYTHON)
  add_subdirectory(bindings)
endif()
if(TENSORMETA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TENSORMETA_TESTS OR TENSORMETA_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
if(TENSORMETA_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

# The system's Abseil if there is one, and otherwise a pinned release.
find_package(absl CONFIG QUIET)
if(NOT absl_FOUND)
  message(STATUS "Abseil is not installed (Debian: libabsl-dev), so it will be downloaded")
  include(FetchContent)
  set(ABSL_PROPAGATE_CXX_STD ON)
  set(ABSL_ENABLE_INSTALL ON)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  FetchContent_Declare(absl
    URL https://github.com/abseil/abseil-cpp/releases/download/20240722.1/abseil-cpp-20240722.1.tar.gz
    URL_HASH SHA256=40cee67604060a7c8794d931538cb55f4d444073e556980c88b6c49bb9b19bb7
    SYSTEM)
  FetchContent_MakeAvailable(absl)
endif()

# The same for protozero, which is only headers.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT PROTOZERO_INCLUDE_DIR)
  message(STATUS "protozero is not installed (Debian: libprotozero-dev), so it will be downloaded")
  include(FetchContent)
  # A folder with no CMakeLists.txt, so that its own tests and tools are not built.
  FetchContent_Declare(protozero
    URL https://github.com/mapbox/protozero/archive/refs/tags/v1.7.1.tar.gz
    URL_HASH SHA256=27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99
    SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(protozero)
  set(PROTOZERO_INCLUDE_DIR ${protozero_SOURCE_DIR}/include)
endif()

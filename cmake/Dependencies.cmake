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
    URL https://github.com/abseil/abseil-cpp/releases/download/20240722.0/abseil-cpp-20240722.0.tar.gz
    URL_HASH SHA256=f50e5ac311a81382da7fa75b97310e4b9006474f9560ac46f54a9967f07d4ae3
    SYSTEM)
  FetchContent_MakeAvailable(absl)
endif()

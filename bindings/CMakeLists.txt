find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3.0 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/src/*.cc)
pybind11_add_module(_core MODULE NO_EXTRAS ${sources})
tensormeta_compile_options(_core <pybind11/pybind11.h>)
target_include_directories(_core PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/src)
target_compile_options(_core PRIVATE ${TENSORMETA_MODULE_OPTIONS})
# Each file that includes pybind11 costs seconds, however small. So file-local names must differ.
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endif()
if(LINUX)
  target_compile_options(_core PRIVATE -fno-plt) # Much of the module's work is calling Python's API.
endif()
target_compile_definitions(_core PRIVATE TENSORMETA_VERSION="${PROJECT_VERSION}")

target_link_libraries(_core PRIVATE tensormeta::tensormeta ${hash_tables})

if(TENSORMETA_IN_PLACE)
  set_target_properties(_core PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python/tensormeta)
endif()
install(TARGETS _core LIBRARY DESTINATION tensormeta COMPONENT python)

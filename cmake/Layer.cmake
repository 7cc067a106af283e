# The compiler settings that all of the project's own code shares.
function(tensormeta_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers
    # SymBool combines comparisons with & and |, which bind as && and || would.
    -Wno-parentheses
    # g++ 12 sees these in correct uses of std::string and InlinedVector once it inlines them.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-restrict -Wno-array-bounds
                             -Wno-stringop-overflow -Wno-stringop-overread>
    $<$<BOOL:${TENSORMETA_WERROR}>:-Werror>)
  # Parsing these is most of the time that a small file takes. ARGN adds a target's own.
  target_precompile_headers(${target} PRIVATE ${ARGN}
    <algorithm> <atomic> <cmath> <functional> <memory> <optional> <string> <tuple> <vector>
    <absl/container/inlined_vector.h> <absl/functional/function_ref.h> <absl/types/span.h>)
endfunction()

# One folder with include/ and src/, as the target tensormeta::<name>. Each file in src/ops is a
# family of ops, and the generated families.inc lists them for the layer's RegisterOps.
function(tensormeta_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINKS;PRIVATE_LINKS")
  set(root ${PROJECT_SOURCE_DIR}/${name})
  set(generated ${PROJECT_BINARY_DIR}/generated/${name})
  set(target tensormeta_${name})

  file(GLOB_RECURSE families CONFIGURE_DEPENDS ${root}/src/ops/*.cc)
  # By stem and not by folder, since this is the order of overloads that span files.
  list(TRANSFORM families REPLACE "^.*/([^/]+)\\.cc$" "TM_LISTED_FAMILY(\\1)\n")
  list(SORT families)
  string(JOIN "" listing ${families})
  file(CONFIGURE OUTPUT ${generated}/families.inc CONTENT "${listing}")

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/*.cc)
  add_library(${target} STATIC ${sources})
  add_library(tensormeta::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  tensormeta_compile_options(${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${root}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${root}/src ${generated})
  target_link_libraries(${target} PUBLIC ${arg_LINKS} PRIVATE ${arg_PRIVATE_LINKS})
endfunction()

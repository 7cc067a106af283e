# The compiler settings that all of the project's own code shares.
function(tensormeta_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    VISIBILITY_INLINES_HIDDEN ON)
  if(MSVC)
    # The checks are variadic macros, which its old preprocessor expands wrongly.
    target_compile_options(${target} PUBLIC $<$<CXX_COMPILER_ID:MSVC>:/Zc:preprocessor>)
    target_compile_options(${target} PRIVATE /bigobj /utf-8)
  else()
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wno-missing-field-initializers
      # SymBool combines comparisons with & and |, which bind as && and || would.
      -Wno-parentheses
      # g++ 12 sees these in correct uses of std::string and InlinedVector once it inlines them.
      $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-restrict -Wno-array-bounds
                               -Wno-stringop-overflow -Wno-stringop-overread>
      $<$<BOOL:${TENSORMETA_WERROR}>:-Werror>)
  endif()
  # For "<layer>/internal/...", which is not installed.
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # Parsing these is most of the time that a small file takes. ARGN adds a target's own.
  target_precompile_headers(${target} PRIVATE ${ARGN}
    <algorithm> <atomic> <cmath> <functional> <memory> <optional> <string> <tuple> <vector>
    <absl/container/inlined_vector.h> <absl/functional/function_ref.h> <absl/types/span.h>)
endfunction()

# Writes families.inc, which names each file below src/ops, after the families in ARGN.
function(tensormeta_list_families root generated)
  file(GLOB_RECURSE families CONFIGURE_DEPENDS ${root}/src/ops/*.cc)
  list(TRANSFORM families REPLACE "^.*/([^/]+)\\.cc$" "\\1")
  # By stem and not by folder, since this is the order of overloads that span files.
  list(SORT families)
  list(PREPEND families ${ARGN})
  list(TRANSFORM families REPLACE "^(.+)$" "TM_LISTED_FAMILY(\\1)\n")
  string(JOIN "" listing ${families})
  file(CONFIGURE OUTPUT ${generated}/families.inc CONTENT "${listing}")
endfunction()

# The layers so far, from the bottom up, and the namespace of the highest one that has ops.
set(TENSORMETA_LAYERS "")
set(TENSORMETA_TOP_NAMESPACE "")

# One folder with include/, internal/ and src/, as the target tensormeta::<name>, which links the
# layer before it. Each file below src/ops is a family.
#   NAMESPACE       that of the layer's ops, for which RegisterOps is generated
#   FIRST_FAMILIES  families of the layer that are defined in a lower folder
#   DERIVE          a function that makes one more family from all the others
function(tensormeta_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAMESPACE;DERIVE" "FIRST_FAMILIES;LINKS;PRIVATE_LINKS")
  set(root ${PROJECT_SOURCE_DIR}/${name})
  set(generated ${PROJECT_BINARY_DIR}/generated/${name})
  set(target tensormeta_${name})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/*.cc)
  tensormeta_list_families(${root} ${generated} ${arg_FIRST_FAMILIES})
  if(arg_NAMESPACE)
    if(TENSORMETA_TOP_NAMESPACE)
      set(declare_below "namespace tensormeta::${TENSORMETA_TOP_NAMESPACE} { void RegisterOps(); }")
      set(register_below "${TENSORMETA_TOP_NAMESPACE}::RegisterOps();")
    endif()
    if(arg_DERIVE)
      set(declare_derived "const OpFamily& ${arg_DERIVE}(absl::Span<const OpFamily* const>);")
      set(add_derived "static const OpFamily& derived = ${arg_DERIVE}(families);
    families.push_back(&derived);")
    endif()
    configure_file(${PROJECT_SOURCE_DIR}/cmake/register.cc.in ${generated}/register.cc @ONLY)
    list(APPEND sources ${generated}/register.cc)
    set(TENSORMETA_TOP_NAMESPACE ${arg_NAMESPACE} PARENT_SCOPE)
  endif()

  add_library(${target} STATIC ${sources})
  add_library(tensormeta::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  tensormeta_compile_options(${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${root}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${root}/src ${generated})
  if(TENSORMETA_LAYERS)
    list(GET TENSORMETA_LAYERS -1 below)
    list(APPEND arg_LINKS tensormeta::${below})
  endif()
  target_link_libraries(${target} PUBLIC ${arg_LINKS} PRIVATE ${arg_PRIVATE_LINKS})
  set(TENSORMETA_LAYERS ${TENSORMETA_LAYERS} ${name} PARENT_SCOPE)
endfunction()

# The target tensormeta::tensormeta, its header, and what find_package(tensormeta) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(umbrella_root ${PROJECT_BINARY_DIR}/generated/umbrella)
set(umbrella "// All of tensormeta.\n#pragma once\n\n")

add_library(tensormeta INTERFACE)
add_library(tensormeta::tensormeta ALIAS tensormeta)
target_include_directories(tensormeta INTERFACE $<BUILD_INTERFACE:${umbrella_root}>)
install(TARGETS tensormeta EXPORT tensormeta COMPONENT cpp)

foreach(layer IN LISTS TENSORMETA_LAYERS)
  set(root ${PROJECT_SOURCE_DIR}/${layer}/include)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.h)
  foreach(header IN LISTS headers)
    string(APPEND umbrella "#include \"${header}\"\n")
  endforeach()
  target_link_libraries(tensormeta INTERFACE tensormeta::${layer})
  install(TARGETS tensormeta_${layer} EXPORT tensormeta COMPONENT cpp)
  install(DIRECTORY ${root}/ DESTINATION include COMPONENT cpp)
endforeach()

file(CONFIGURE OUTPUT ${umbrella_root}/tensormeta/tensormeta.h CONTENT "${umbrella}")
install(DIRECTORY ${umbrella_root}/ DESTINATION include COMPONENT cpp)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tensormeta)
install(EXPORT tensormeta NAMESPACE tensormeta:: FILE tensormeta-targets.cmake
        DESTINATION ${package_dir} COMPONENT cpp)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/tensormeta-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/tensormeta-config.cmake ${PROJECT_BINARY_DIR}/tensormeta-config-version.cmake
        DESTINATION ${package_dir} COMPONENT cpp)

# A project of its own, which uses an installed tensormeta: see docs/cpp.md.
cmake_minimum_required(VERSION 3.24)
project(attention LANGUAGES CXX)

find_package(tensormeta 0.1 CONFIG REQUIRED)

add_executable(attention attention.cc)
target_link_libraries(attention PRIVATE tensormeta::tensormeta)

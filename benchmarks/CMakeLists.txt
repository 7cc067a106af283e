find_package(benchmark REQUIRED)

add_executable(core_benchmark core_benchmark.cc)
tensormeta_compile_options(core_benchmark)
target_link_libraries(core_benchmark PRIVATE tensormeta::passes benchmark::benchmark_main)

find_package(absl CONFIG REQUIRED)

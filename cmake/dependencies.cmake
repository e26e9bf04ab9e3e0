find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

# Debian installs several LLVMs side by side, each under its own prefix.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config NAMES_PER_DIR REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE llvm_cmake_dir OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_cmake_dir})
if(LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "NNM needs LLVM 19 or later, but ${LLVM_DIR} holds ${LLVM_VERSION}.")
endif()

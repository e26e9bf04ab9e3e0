cmake_minimum_required(VERSION 3.25)
project(nnm VERSION 0.1.0 DESCRIPTION "A compiled language for neural network models" LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
option(NNM_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(grammar)
add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(benchmarks)
if(NNM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

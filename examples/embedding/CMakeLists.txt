# Against an installed NNM: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(nnm_examples LANGUAGES C CXX)
if(NOT TARGET nnm::nnm)
  find_package(nnm 0.1 REQUIRED)
endif()

add_executable(rate_curve rate_curve.c)
target_link_libraries(rate_curve PRIVATE nnm::nnm)

add_executable(pole pole.cpp)
target_compile_features(pole PRIVATE cxx_std_20)
target_link_libraries(pole PRIVATE nnm::nnm)

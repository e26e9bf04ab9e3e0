find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "MPI was not found, so nnmc will not run under mpirun")
  return()
endif()

add_library(nnm_mpi MODULE link.cpp)
target_link_libraries(nnm_mpi PRIVATE nnm_settings MPI::MPI_C)
# Otherwise mpi.h brings in the C++ bindings, which the standard has dropped.
target_compile_definitions(nnm_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_target_properties(nnm_mpi PROPERTIES OUTPUT_NAME mpi PREFIX "" INSTALL_RPATH_USE_LINK_PATH ON
                                         LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/nnm)
add_dependencies(nnmc nnm_mpi)
install(TARGETS nnm_mpi DESTINATION libexec/nnm COMPONENT runtime)

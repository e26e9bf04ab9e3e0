find_package(ZLIB REQUIRED)
# It is small, so the static one is best: programs that NNM builds then need no further library.
find_library(NNM_DEFLATE_LIBRARY NAMES libdeflate.a deflate NAMES_PER_DIR REQUIRED)
find_path(NNM_DEFLATE_HEADERS libdeflate.h REQUIRED)
nnm_library(runtime . Threads::Threads ZLIB::ZLIB ${NNM_DEFLATE_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(nnm_runtime SYSTEM PRIVATE ${NNM_DEFLATE_HEADERS})
file(GLOB eigen_users CONFIGURE_DEPENDS functions/eigen_*.cpp)
get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
set_source_files_properties(${eigen_users} PROPERTIES COMPILE_OPTIONS "-isystem;${eigen_headers}")
# No generated code has to round as these products do, so they may fuse.
set_source_files_properties(products/multiply.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# Only its headers are used here. The library is loaded, by its versioned name, if a model needs it.
option(NNM_WITH_HDF5 "Read and write SONATA files, if HDF5 is found" ON)
find_path(NNM_HDF5_HEADERS hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(NNM_HDF5_LIBRARY NAMES hdf5_serial hdf5)
if(NNM_WITH_HDF5 AND NNM_HDF5_HEADERS AND NNM_HDF5_LIBRARY)
  file(REAL_PATH ${NNM_HDF5_LIBRARY} hdf5_library)
  string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" hdf5_library ${hdf5_library})
  set_source_files_properties(sonata/hdf5.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${NNM_HDF5_HEADERS}"
                                                         COMPILE_DEFINITIONS NNM_HDF5_LIBRARY="${hdf5_library}")
elseif(NNM_WITH_HDF5)
  message(WARNING "HDF5 was not found, so this build will neither read nor write SONATA files.")
endif()

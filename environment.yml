# What building and testing NNM needs, for a machine without Debian's packages or without root:
#   conda env create -f environment.yml && conda activate nnm && ./dev test
name: nnm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - c-compiler
  - binutils
  - cmake >=3.25
  - ninja
  - lld 19.*
  - ccache
  - pkg-config
  - llvmdev 19.*
  - lit
  - libxml2-devel
  - zlib
  - libdeflate
  - zstd
  - antlr
  - antlr-cpp-runtime
  - libboost-devel
  - eigen 3.4.*
  - fmt 9.*
  - cli11
  - openmpi
  - hdf5
  - d3
  # antlr-cpp-runtime ships files of this version of GoogleTest.
  - gtest 1.11.*
  - gmock 1.11.*
  - python >=3.11

# How the project's own code is compiled and linked.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(NNM_CCACHE ccache)
if(NNM_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${NNM_CCACHE})
endif()
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld NNM_HAS_LLD)
if(NNM_HAS_LLD)
  add_link_options(-fuse-ld=lld)
endif()
# Most of LLVM is never called, and what is not linked is not paged in at start-up.
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
# Inside a project that chose no kind of build, simulations would be many times slower than they should.
add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>")
if(NNM_SANITIZE)
  add_compile_options(-fsanitize=${NNM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${NNM_SANITIZE})
endif()

add_library(nnm_settings INTERFACE)
target_include_directories(nnm_settings INTERFACE ${PROJECT_SOURCE_DIR})
# Contraction would make the interpreter round differently from generated code.
target_compile_options(nnm_settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
# GCC can split off an empty cold part of a function. lld then drops the unwind entry of the next one, at the same
# address, and an exception that passes through it aborts the program.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-fno-reorder-blocks-and-partition)
endif()

# Lets a static library go into a shared one, which then exports none of its symbols and drops what it does not call.
function(nnm_make_embeddable target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
endfunction()

# The library nnm_<name>, from all the sources under `folder`. The remaining arguments are what it may use.
function(nnm_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
  add_library(nnm_${name} STATIC ${sources})
  set_target_properties(nnm_${name} PROPERTIES LINKER_LANGUAGE CXX)
  nnm_make_embeddable(nnm_${name})
  target_link_libraries(nnm_${name} PUBLIC nnm_settings fmt::fmt Boost::headers ${ARGN})
endfunction()

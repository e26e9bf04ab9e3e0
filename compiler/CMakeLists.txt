nnm_library(diagnostics diagnostics)
nnm_library(syntax syntax nnm_diagnostics PRIVATE nnm_grammar)
nnm_library(model model nnm_diagnostics)
nnm_library(morphology morphology nnm_runtime)
nnm_library(sema sema nnm_model nnm_syntax nnm_morphology)
nnm_library(solve solve nnm_model)
nnm_library(plan plan nnm_solve)
nnm_library(kernel kernel)
nnm_library(lower lower nnm_plan nnm_kernel)
add_subdirectory(codegen)
nnm_library(api api nnm_sema nnm_lower nnm_codegen nnm_runtime)

file(GLOB_RECURSE library_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/stdlib/*.nnm)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_library.cmake)
add_custom_command(
  OUTPUT library_files.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=library_files.cpp -P ${embed}
  DEPENDS ${library_files} ${embed})
target_sources(nnm_sema PRIVATE library_files.cpp)

file(GLOB nnmc_sources CONFIGURE_DEPENDS nnmc/*.cpp)
add_executable(nnmc ${nnmc_sources})
target_link_libraries(nnmc PRIVATE nnm_api CLI11::CLI11)
target_compile_definitions(nnmc PRIVATE NNM_VERSION="${PROJECT_VERSION}")
# Relocating LLVM's tables would take a tenth of the time to the first step.
target_link_options(nnmc PRIVATE -no-pie)

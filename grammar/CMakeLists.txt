find_program(ANTLR4_GENERATOR antlr4 REQUIRED)
find_path(ANTLR4_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
# The static library spares a program's every start the loading of a shared one. Debian's cannot go into a library.
find_library(ANTLR4_LIBRARY NAMES libantlr4-runtime.a antlr4-runtime NAMES_PER_DIR REQUIRED)
find_library(ANTLR4_SHARED_LIBRARY antlr4-runtime REQUIRED)

set(generate ${ANTLR4_GENERATOR} -Dlanguage=Cpp -Werror -no-listener -no-visitor -encoding UTF-8 -package nnm::grammar
             -o ${CMAKE_CURRENT_BINARY_DIR})
set(nnm_files NnmLexer.cpp NnmLexer.h NnmParser.cpp NnmParser.h)
set(nmodl_files NmodlLexer.cpp NmodlLexer.h NmodlParser.cpp NmodlParser.h)
list(TRANSFORM nnm_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
list(TRANSFORM nmodl_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(
  OUTPUT ${nnm_files}
  COMMAND ${generate} NnmLexer.g4 NnmParser.g4
  DEPENDS NnmLexer.g4 NnmParser.g4
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating the lexer and the parser")
set(lazily ${PROJECT_SOURCE_DIR}/cmake/load_grammar_lazily.cmake)
add_custom_command(
  OUTPUT ${nmodl_files}
  COMMAND ${generate} Nmodl.g4
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_BINARY_DIR} "-DCLASSES=NmodlLexer;NmodlParser" -P ${lazily}
  DEPENDS Nmodl.g4 ${lazily}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating the lexer and the parser of NMODL"
  VERBATIM)
set(generated ${nnm_files} ${nmodl_files})
add_custom_target(nnm_grammar_sources DEPENDS ${generated})

add_library(nnm_grammar STATIC ${generated})
add_dependencies(nnm_grammar nnm_grammar_sources)
nnm_make_embeddable(nnm_grammar)
target_include_directories(nnm_grammar SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR} ${ANTLR4_INCLUDE_DIR})
# ANTLR 4.7 writes u8"" literals into std::string, which C++20 forbids.
target_compile_options(nnm_grammar PRIVATE -fno-char8_t -w)
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
target_link_libraries(nnm_grammar PUBLIC $<IF:${is_program},${ANTLR4_LIBRARY},${ANTLR4_SHARED_LIBRARY}> Threads::Threads)

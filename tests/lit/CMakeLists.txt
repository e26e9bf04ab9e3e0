# Debian ships lit inside LLVM's prefix; conda-forge puts it on the path, and FileCheck under libexec.
find_program(NNM_LIT NAMES lit.py lit HINTS ${LLVM_INSTALL_PREFIX}/build/utils/lit REQUIRED)
find_path(NNM_FILECHECK_DIR FileCheck HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm REQUIRED)

# To run some of the tests, give lit their paths under this folder of the build.
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND Python3::Interpreter ${NNM_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})

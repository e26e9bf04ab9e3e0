find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE native/module.cpp native/interrupt.cpp)
target_link_libraries(_native PRIVATE nnm nnm_settings)

# With python/ of the build tree on its path, Python imports the package as it is built there.
set(package ${CMAKE_CURRENT_BINARY_DIR}/nnm)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/nnm nnm/*.py nnm/*.pyi nnm/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/nnm/${source} ${package}/${source} SYMBOLIC)
endforeach()

# A wheel puts nnmc itself beside Python, so that the command starts no interpreter.
if(SKBUILD)
  install(TARGETS _native nnm LIBRARY DESTINATION nnm COMPONENT python NAMELINK_SKIP)
  install(TARGETS nnmc DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(TARGETS nnm_program_shell nnm_library_shell DESTINATION ${SKBUILD_DATA_DIR}/libexec/nnm COMPONENT python)
endif()

if(NNM_BUILD_TESTS)
  add_test(NAME python COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider ${PROJECT_SOURCE_DIR}/tests/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR} TIMEOUT 300)
  # These need only the packages of requirements.txt.
  add_test(NAME editors COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider ${PROJECT_SOURCE_DIR}/tests/editors)
  set_tests_properties(editors PROPERTIES ENVIRONMENT NNMC=$<TARGET_FILE:nnmc> TIMEOUT 300)
endif()

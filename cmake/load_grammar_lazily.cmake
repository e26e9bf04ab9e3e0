# Before version 4.10, ANTLR's code loads its tables as the program starts. This puts that off until their first use.
foreach(class ${CLASSES})
  file(READ ${FOLDER}/${class}.cpp code)
  string(REPLACE "${class}::Initializer ${class}::_init;" "" lazy "${code}")
  if(NOT lazy STREQUAL code)
    string(REPLACE "_interpreter = new" "static Initializer tables;\n  _interpreter = new" lazy "${lazy}")
    file(WRITE ${FOLDER}/${class}.cpp "${lazy}")
  endif()
endforeach()

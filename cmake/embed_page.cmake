# Writes OUTPUT, a C++ file that holds the report's page. Each `@name@` in it becomes that file of FOLDER, or D3.
set(page "")
if(D3)
  file(READ ${FOLDER}/report.html page)
  file(GLOB parts RELATIVE ${FOLDER} ${FOLDER}/*.js ${FOLDER}/*.css)
  foreach(part IN LISTS parts)
    file(READ ${FOLDER}/${part} text)
    string(REPLACE "@${part}@" "${text}" page "${page}")
  endforeach()
  # Each comes after those that it uses.
  foreach(module array collection color format interpolate time time-format scale scale-chromatic selection dispatch
                 timer ease transition drag brush zoom axis path shape)
    file(READ ${D3}/d3-${module}/dist/d3-${module}.min.js text)
    string(APPEND library "${text}\n")
  endforeach()
  string(REPLACE "@d3@" "${library}" page "${page}")
endif()
file(WRITE ${OUTPUT} "#include \"compiler/tools/report/page.h\"

std::string_view nnm::report::page_template() {
  static constexpr char text[] = R\"nnm(${page})nnm\";
  return {text, sizeof(text) - 1};
}
")

# Writes OUTPUT, a C++ file that holds each file of the standard library under ROOT.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/stdlib/*.nnm)
set(entries "")
foreach(path IN LISTS paths)
  cmake_path(GET path STEM name)
  file(READ ${ROOT}/${path} text)
  string(APPEND entries "    {\"${name}\", \"${path}\", R\"nnm(${text})nnm\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"compiler/sema/library.h\"

std::span<const nnm::sema::LibraryFile> nnm::sema::library_files() {
  static constexpr LibraryFile files[] = {
${entries}  };
  return files;
}
")

// Compiles a model ahead of time, by adding it and its machine code to a copy of a program or a library that holds all
// of NNM but LLVM.
#pragma once
#include "compiler/embed/model.h"

namespace nnm::ship {

/// The bytes of the new file. Throws `embed::Failure`.
std::string ship(const embed::Compiled& model, const std::filesystem::path& shell, const std::string& processor);

}  // namespace nnm::ship

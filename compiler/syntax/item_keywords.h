// The keyword of each kind of item, in the order of its enumeration in ast.h.
#pragma once
#include <array>
#include <string_view>

#include "compiler/syntax/ast.h"

namespace nnm::syntax {

constexpr auto command_keywords = std::to_array<std::string_view>(
    {"dt",    "seed",   "import",     "copies",   "method", "update", "by",      "where",
     "via",   "with",   "refractory", "print",    "assert", "write",  "save",    "restore",
     "reset", "enable", "disable",    "minimize", "return", "break",  "continue"});
constexpr auto binding_keywords = std::to_array<std::string_view>({"param", "state", "let", "var", "input"});
constexpr auto definition_keywords = std::to_array<std::string_view>({"neuron", "synapse", "plasticity", "channel"});

constexpr std::string_view keyword(ast::Command::Kind kind) { return command_keywords[static_cast<size_t>(kind)]; }
constexpr std::string_view keyword(ast::Binding::Kind kind) { return binding_keywords[static_cast<size_t>(kind)]; }
constexpr std::string_view keyword(ast::Definition::Kind kind) {
  return definition_keywords[static_cast<size_t>(kind)];
}

}  // namespace nnm::syntax

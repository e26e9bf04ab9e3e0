// A `var`, and a `let` that is not constant, have no value until the file's statements reach them. The compiler checks
// that order among statements, but a host acts when it likes.
#pragma once
#include <map>
#include <set>

#include "compiler/api/compilation.h"

namespace nnm::embed {

class Definitions {
 public:
  /// Of the variables that some code uses, the last to get its value.
  struct Need {
    size_t statements = 0;  ///< How many must have run.
    model::VariableId variable{};
  };

  /// The compilation has been lowered, and outlives this.
  explicit Definitions(const Compilation& compilation);

  Need of_procedure(uint32_t number) const;
  Need of_network() const { return network_; }
  /// Throws `Failure` unless the need is met.
  void require(Need need, size_t statements_done) const {
    if (need.statements > statements_done) refuse(need.variable);
  }

 private:
  void include(Need& need, std::span<const model::VariableId> used) const;
  void include_procedure(Need& need, uint32_t number, std::set<uint32_t>& seen) const;
  [[noreturn]] void refuse(model::VariableId id) const;

  const Compilation& compilation_;
  std::map<model::VariableId, size_t> statements_needed_;
  Need network_;
};

}  // namespace nnm::embed

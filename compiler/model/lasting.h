// The variables that outlast a process in a checkpoint, and their names there.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/model/expression.h"

namespace nnm::model {

struct Model;

struct Lasting {
  std::string name;  ///< It follows from the declarations alone, and no release may change it.
  /// For a variable that exists only if statements assign it: the value that stands for its absence.
  std::optional<double> usual;
  bool is_optional = false;  ///< Whether it may be no part of the network.
};

/// Ends the name of the flag that says that a bound parameter has a value of its own.
inline constexpr const char* is_assigned_suffix = " is assigned";

/// Numbers each name from its second use: `x`, `x#2`.
class UniqueNames {
 public:
  std::string operator()(const std::string& name);

 private:
  std::map<std::string, int> uses_;
};

std::vector<std::string> lasting_group_names(const Model& model);

/// Whether one of the model's statements may change the variable by `restore`.
bool may_be_restored(const Model& model, VariableId variable);

}  // namespace nnm::model

// What each name of a mechanism stands for.
#pragma once
#include "compiler/syntax/nmodl/formula.h"
#include "compiler/syntax/nmodl/mechanism.h"

namespace nnm::nmodl {

/// One number. An array has one for each element, named as `ca[0]`.
struct Variable {
  enum class Role : uint8_t {
    Outside,  ///< The simulator's, such as `v` or `ek`. What a block assigns to it is forgotten.
    Constant,
    Parameter,
    Assigned,
    State,
  };
  std::string name;
  Role role;
  Span span;
  std::string unit;   ///< As the file has it or, with a `path`, as NNM does.
  std::string path;   ///< Of what the cell holds, such as `ca.inside`.
  Formula given;      ///< What it is before `INITIAL`.
  Formula stored;     ///< What it is as a step begins, if it has to be kept.
  std::string value;  ///< A constant's, or a parameter's default.
};

struct Current {
  std::string variable, ion;
  bool is_electrode = false;
};

struct Variables {
  std::vector<Variable> all;
  std::map<std::string, size_t> places;  ///< In `all`.
  std::map<std::string, int> lengths;    ///< Of arrays.
  std::vector<Current> currents;

  const Variable& operator[](const std::string& name) const { return all[places.at(name)]; }
};

inline constexpr int longest_array = 1000;

Variables declare_variables(const Mechanism& mechanism, Formulas& formulas);

/// Of an array, as its declaration gives it.
int length_of(const Expr& array, const Mechanism& mechanism);
std::string element_name(const std::string& array, int index);
double read_number(const std::string& digits, Span span);

}  // namespace nnm::nmodl

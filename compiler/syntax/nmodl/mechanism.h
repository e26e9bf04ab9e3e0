// An NMODL file as it was written.
#pragma once
#include <map>
#include <utility>
#include <variant>

#include "compiler/syntax/ast.h"
#include "compiler/syntax/nmodl/translate.h"

namespace nnm::nmodl {

/// Thrown to end a translation.
struct Refusal {
  Span span;
  std::string kind, message, advice;
};
/// For a mistake in the file.
[[noreturn]] inline void reject(Span span, std::string message, std::string advice = {}) {
  throw Refusal{span, "bad-nmodl", std::move(message), std::move(advice)};
}
/// For good NMODL that has no translation.
[[noreturn]] inline void refuse(Span span, const std::string& what, std::string advice = {}) {
  throw Refusal{span, "unsupported-nmodl", "NNM does not translate " + what, std::move(advice)};
}
[[noreturn]] inline void exceed(Span span, std::string message) {
  throw Refusal{span, "too-complex", std::move(message), {}};
}

using ast::Name;

struct Expr {
  enum class Kind : uint8_t { Number, Variable, Call, Operator };
  Kind kind;
  Span span;
  std::string text;            ///< The digits, the name or the sign.
  std::vector<Expr> operands;  ///< A variable's is its index, or where it is declared its length.
};

struct Statement;
using Block = std::vector<Statement>;

struct Assignment {
  Expr target, value;
  bool is_derivative;
};
struct Locals {
  std::vector<Expr> variables;
};
struct Branch {
  Expr condition;
  Block body;
};
/// With no branches, a block by itself.
struct If {
  std::vector<Branch> branches;
  Block otherwise;
};
struct FromLoop {
  Name counter;
  std::vector<Expr> limits;  ///< The first, the last and perhaps the stride.
  Block body;
};
struct WhileLoop : Branch {};
struct Solve {
  Name routine;
  std::string method;
  bool is_steady_state;
};
struct Reactant {
  int count;
  Expr variable;
};
struct Reaction {
  std::vector<Reactant> left, right;
  std::vector<Expr> rates;
  bool is_flux;  ///< `~ x << (amount)`.
};
struct Equation {
  Expr left, right;
};
struct Conservation {
  std::vector<Reactant> states;
  Expr total;
};
struct Compartment {
  std::optional<Name> counter;
  Expr volume;
  std::vector<Name> states;
};
/// Within `NET_RECEIVE`.
struct Initial {
  Block body;
};

struct Statement {
  Span span;  ///< Its first token.
  std::variant<Assignment, Expr, Locals, If, FromLoop, WhileLoop, Solve, Reaction, Equation, Conservation, Compartment,
               Initial>
      node;
};

struct Declaration {
  enum class Kind : uint8_t { Parameter, Constant, Assigned, State };
  Kind kind;
  Expr variable;
  std::string value;  ///< A number, or empty.
  std::string unit;
};

struct Routine {
  std::string kind;  ///< Its keyword.
  Name name;         ///< The keyword again, if it has none.
  std::vector<Declaration> parameters;
  std::vector<Name> unknowns;  ///< After `SOLVEFOR`.
  Block body;
};

struct Ion {
  std::string name;
  std::vector<Name> read, written;
  std::string valence;  ///< A number, or empty.
};

struct Mechanism {
  Name name;
  std::string title;
  bool is_point = false;
  std::vector<Ion> ions;
  std::vector<Name> outward_currents, electrode_currents;
  std::vector<Name> visible;  ///< `RANGE` and `GLOBAL`.
  std::map<std::string, std::string> defines;
  std::vector<Declaration> declarations;
  std::map<std::string, Routine> routines;

  const Routine* find(const std::string& routine) const {
    const auto found = routines.find(routine);
    return found == routines.end() ? nullptr : &found->second;
  }
};

/// Gives nothing after reporting errors, or throws `Refusal`.
std::optional<Mechanism> read_mechanism(const Sources& sources, FileId file, const OpenFile& open,
                                        Diagnostics& diagnostics);

}  // namespace nnm::nmodl

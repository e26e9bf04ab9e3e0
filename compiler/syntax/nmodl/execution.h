// Runs NMODL's statements on formulas in place of numbers, which turns a sequence of assignments into pure expressions.
// Calls are expanded, loops are unrolled, and the two sides of an `if` are joined by a choice.
#pragma once
#include <set>

#include "compiler/syntax/nmodl/variables.h"

namespace nnm::nmodl {

/// By the name of a variable. `x'` is the derivative of `x`.
using Values = std::map<std::string, Formula>;

/// What the blocks that were solved give, besides derivatives.
struct Kinetics {
  Values conserved;  ///< The states that `CONSERVE` ties to the others.
  bool is_implicit = false;
};

class Execution {
 public:
  Execution(const Mechanism& mechanism, const Variables& variables, Formulas& formulas)
      : mechanism_(mechanism), variables_(variables), formulas_(formulas) {}

  /// Each of these takes the variables from `values`, and leaves them there.
  void initialise(Values& values);
  /// `BREAKPOINT`, less its `SOLVE`s.
  void find_currents(Values& values);
  Kinetics solve(Values& values);
  /// `NET_RECEIVE` or the `INITIAL` in it, which also leave what becomes of the arguments.
  void receive(Values& values, std::vector<Formula>& arguments, bool is_initial);

 private:
  /// The names of one block, and their keys among the values.
  struct Scope {
    std::map<std::string, std::string> keys;
    std::map<std::string, int> lengths;
    bool starts_routine = false;
  };
  /// A block of equations that is being run.
  struct System {
    const Routine* routine;
    std::vector<Formula> residuals;  ///< What must be 0.
    Values volumes;
    Values tied;
    std::set<std::string> summed;  ///< The states in any `CONSERVE`.
  };

  // execution.cpp
  void run_on(Values& values, const std::function<void()>& work);
  void run(const Block& block);
  void run(const Statement& statement);
  void run_if(std::span<const Branch> branches, const Block& otherwise);
  void run_loop(const FromLoop& loop);
  void assign(const Assignment& assignment);
  void assign(const Expr& target, Formula value);
  void in_scope(bool starts_routine, const std::function<void()>& work);
  void declare(const std::string& name, Formula value);
  std::string key_of(const Expr& variable);
  int whole_number(const Expr& expr, const char* what);
  void count_work(Span span, size_t amount);
  static void require_shallow(Formula value, Span span);

  // evaluation.cpp
  Formula evaluate(const Expr& expr);
  Formula number(const Expr& expr) { return formulas_.as_number(evaluate(expr)); }
  Formula call(const Expr& call);
  Formula call_builtin(const Expr& call, const std::vector<Formula>& given);
  Formula expand(const Routine& routine, std::span<const Formula> given, Span span);
  Formula call_as_function(const Routine& routine, std::span<const Formula> given, Span span);

  // systems.cpp
  const Routine& solved_routine(const Solve& solve) const;
  System run_system(const Routine& routine);
  System& open_system(Span span, std::string_view kind, const char* what);
  void add_reaction(const Reaction& reaction, Span span);
  void add_equation(const Equation& equation, Span span);
  void add_compartment(const Compartment& compartment, Span span);
  void conserve(const Conservation& conservation, Span span);
  bool is_state(const std::string& key) const;
  std::vector<Formula> find_roots(std::span<const Formula> residuals, std::span<const Formula> unknowns,
                                  const std::vector<Formula>& guess, const Name& block);
  void solve_at_once(const Solve& solve);

  const Mechanism& mechanism_;
  const Variables& variables_;
  Formulas& formulas_;
  Values values_;
  std::vector<Scope> scopes_;
  std::vector<const Routine*> calls_;
  std::set<const Routine*> always_expanded_;
  System* system_ = nullptr;
  int open_choices_ = 0;  ///< How many `if`s around here could go either way.
  bool is_receiving_ = false;
  size_t work_ = 0;
  int depth_ = 0;
};

}  // namespace nnm::nmodl

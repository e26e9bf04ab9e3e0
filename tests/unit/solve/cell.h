// A model of one element, written as formulas and run by a plain evaluator.
#pragma once
#include <map>
#include <random>
#include <string>
#include <unordered_map>

#include "compiler/solve/solve.h"

namespace nnm::solve {

class Cell {
 public:
  explicit Cell(double dt = 1e-4);

  // Describing. Formulas know `t`, `dt`, `noise`, `ms`, `mV`, `if(c, a, b)` and the names declared so far.
  Cell& param(const std::string& name, double value);
  /// A parameter that differs by element.
  Cell& own_param(const std::string& name, double value);
  Cell& state(const std::string& name, double value = 0);
  Cell& let(const std::string& name, const std::string& formula);
  Cell& equation(const std::string& name, const std::string& formula);
  Cell& hold(const std::string& name, int last_step);
  Cell& method(model::Method chosen);
  model::ExprId parse(const std::string& formula);

  // Solving and running.
  bool solve(Options options = {});
  /// Solves if need be, prepares, and takes the steps.
  Cell& run(int steps);
  Cell& advance(int steps);
  double& operator[](const std::string& name);
  /// The value of a formula once its singularities are removed.
  double value(const std::string& formula);
  double evaluate(model::ExprId root);
  /// How many different operations of a kind `advance` does for each element.
  int count(model::Op op) const;
  /// How many coefficients are stored for each element.
  int own_coefficients() const;
  /// The blocks as text, for the messages of failed tests.
  std::string listing() const;

  model::Model model;
  Diagnostics diagnostics;
  std::optional<Integration> integration;
  bool single_precision = false;  ///< Whether `advance` rounds what differs by element to 32 bits.

 private:
  Cell& declare(model::Variable variable, double value);
  void execute(const model::Block& block);
  double compute(const model::Expr& expr);
  bool is_narrow(const model::Expr& expr) const;

  double dt_;
  int64_t step_ = 0;
  bool is_advancing_ = false;
  std::map<std::string, model::ExprId> names_;
  std::vector<double> variables_;
  std::vector<double> results_;
  std::vector<bool> narrow_;
  std::unordered_map<model::ExprId, std::vector<model::ExprId>> orders_;
  std::map<uint64_t, double> draws_;
  std::mt19937_64 generator_{1};
  std::normal_distribution<double> normal_;
};

// The neurons of the standard workloads.
void describe_cuba(Cell& cell);
void describe_coba(Cell& cell);
void describe_cobahh(Cell& cell);

}  // namespace nnm::solve

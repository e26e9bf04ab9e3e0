#pragma once
#include <fmt/format.h>

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/sema/scope.h"

namespace nnm::sema {

/// A plasticity rule that is mixed into a group.
struct MixedRule {
  std::string name;
  Scope* members = nullptr;
  model::ExprId is_enabled{};
};

struct CellFacts;

/// What is known about a population or a connection beyond what the model keeps.
struct GroupFacts {
  Scope* members = nullptr;
  std::vector<MixedRule> rules;
  std::vector<model::ExprId> shape;
  std::vector<model::ExprId> source_picks, target_picks;  ///< What tells a connection's slices from others.
  std::optional<model::VariableId> refractory_until;
  std::optional<model::ExprId> recorded_since;
  model::Block on_spike;            ///< The handlers, which run after the spike rule's own block.
  std::shared_ptr<CellFacts> cell;  ///< Set if its neurons have compartments.
  bool can_fire = false;
  bool has_one_deadline = false;  ///< Whether its holds always end when its refractory time does.
};

struct ProcedureFacts;
struct LearningFacts;
class Survey;

/// The state of one elaboration.
class Context {
 public:
  Context(Sources& sources, Diagnostics& diagnostics) : sources(sources), diagnostics(diagnostics) {}

  template <class... Parts>
  Diagnostic& error(Span span, std::string kind, fmt::format_string<Parts...> format, Parts&&... parts) {
    return diagnostics.error(span, std::move(kind), fmt::format(format, std::forward<Parts>(parts)...));
  }
  /// For what the language has, but this version does not.
  [[noreturn]] void refuse_unimplemented(Span span, std::string_view what);
  /// The source text in backticks, or "this expression" if it is long.
  std::string quote(Span span) const;

  /// A scope that lasts as long as the context.
  Scope& keep_scope(Scope* parent, Place place) { return scopes_.emplace_back(*this, parent, std::move(place)); }

  model::Population& population(model::GroupId group) { return std::get<model::Population>(model[group].kind); }

  model::SiteId site(Span span, std::string subject = {});
  /// A site whose random numbers depend on `stream`, and on how many sites that stream has had before.
  model::SiteId random_site(Span span, const std::string& stream);
  model::ExprId node(model::Op op, model::Type type, int rank, std::span<const model::ExprId> operands = {},
                     int64_t id = 0, double number = 0);
  template <class Id>
  model::ExprId node(model::Op op, model::Type type, int rank, std::initializer_list<model::ExprId> operands, Id id,
                     double number = 0) {
    return node(op, type, rank, std::span(operands), static_cast<int64_t>(id), number);
  }
  model::ExprId apply(model::Op op, std::initializer_list<model::ExprId> operands) {
    return model.expressions.apply(op, operands);
  }
  model::ExprId integer(int64_t value) { return model.expressions.integer(value); }
  model::ExprId real(double value) { return model.expressions.real(value); }
  /// The longest chain of operations below an expression.
  int height(model::ExprId id);

  /// Units are settled last, since a later use may be what fixes a dimension.
  model::UnitId unit(const Measure& measure);
  model::Unit unit_now(const Measure& measure) const;
  void remember_spelling(const Spelling& spelling);
  void settle_units();

  /// The measure of time. It also fixes the step and the seed, ahead of whatever is elaborated next.
  const Measure& time(Span use);

  Sources& sources;
  Diagnostics& diagnostics;
  model::Model model;
  DimensionSolver dimensions;
  Symbol clock;  ///< Resolves to `dt`.
  Scope* builtins = nullptr;
  std::map<model::GroupId, GroupFacts> groups;
  /// Checks of equations and handlers. They wait until every group exists, since they may refer to any.
  std::deque<std::function<void()>> deferred;
  size_t deferred_done = 0;
  std::deque<Builtin> member_functions;
  /// The parameters that stand for an argument of `with` or `via` until something assigns them.
  std::map<model::VariableId, model::ExprId> bound_parameters;
  /// The globals that get their only value before the network is built, with the expression for each.
  std::map<model::VariableId, model::ExprId> settings;
  /// The variables that nothing assigns a second time.
  std::set<model::VariableId> immutable;
  std::set<model::VariableId> formulas_of_time;  ///< The `let`s that were worked out from `t`.
  /// For each int variable that the model did not declare as one, how many bits its values can have.
  std::map<model::VariableId, int> whole_bits;
  std::map<model::VariableId, model::ExprId> copies_for_reset;
  std::map<model::VariableId, Span> fixed_members;  ///< Those that a wait or a cell's shape is made from, and where.
  std::map<std::string, Span> recordings;
  std::vector<std::pair<model::GroupId, Span>> spike_reads;
  std::shared_ptr<ProcedureFacts> procedures;
  std::shared_ptr<LearningFacts> learning;
  std::set<const void*> used_declarations;
  Survey* survey = nullptr;  ///< Set only for an editor.

  /// How deep evaluation is now, and how much work it has done inside the outermost call of a function.
  int depth = 0;
  std::vector<const ast::Function*> expanding;
  Span outermost_call;
  int expanded_operations = 0;
  int expanded_calls = 0;
  int operations_in_calls = 0;  ///< Of functions and procedures, in the whole model.
  bool is_too_complex = false;  ///< Set once that has been reported.
  const Symbol* resolving = nullptr;
  int unrolled_passes = 0;

 private:
  std::deque<Scope> scopes_;
  std::map<std::string, int> stream_lengths_;
  std::vector<int> heights_;
  std::vector<Measure> measures_;
  std::vector<Spelling> spellings_;
};

}  // namespace nnm::sema

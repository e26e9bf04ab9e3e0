#pragma once
#include "compiler/plan/composer.h"

namespace nnm::plan {

/// Values that are derived from others, such as the sums behind an input. Each has a flag that assignments set, and is
/// computed again only when something reads it while that is set.
class Freshness {
 public:
  explicit Freshness(Composer& make) : make_(make) {}

  /// Registers the routine that computes `outputs`, and gives a handle for `define`. If `only_if` is present, readers
  /// bring it up to date only when that holds.
  size_t add(const std::string& name, std::span<const VariableId> outputs, Routine::Use use,
             std::optional<ExprId> only_if = std::nullopt);
  /// `reads` is code that mentions all that `body` depends on.
  void define(size_t derived, const Block& reads, Block body);

  /// Appends what brings up to date each derived value that `code` mentions.
  void ensure(const Block& code, Block& out);
  void ensure(ExprId value, Block& out) { ensure(Block{make_.when(value, {})}, out); }
  void refresh(size_t derived, Block& out);
  bool is_derived(VariableId variable) const { return producers_.contains(variable); }

  /// Once all are defined: lists each variable's dependents in the plan.
  void finish();
  bool depends_on_itself(size_t derived) const { return entries_[derived].is_circular; }
  /// After `finish`, these append what marks as out of date all that follows the time, or some variables.
  void expire_timed(Block& out);
  void expire_all(Block& out);
  void expire(const std::set<VariableId>& changed, Block& out);

 private:
  struct Entry {
    ExprId is_stale{};
    uint32_t routine = 0;
    std::optional<ExprId> only_if;
    std::set<VariableId> reads;
    bool is_timed = false, is_circular = false;
  };

  Composer& make_;
  std::deque<Entry> entries_;
  std::map<VariableId, size_t> producers_;
};

}  // namespace nnm::plan

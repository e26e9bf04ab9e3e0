#include "compiler/plan/freshness.h"

#include <algorithm>

#include "compiler/model/traverse.h"

namespace nnm::plan {

size_t Freshness::add(const std::string& name, std::span<const VariableId> outputs, Routine::Use use,
                      std::optional<ExprId> only_if) {
  const ExprId is_stale = make_.global(name + " is stale", Type::Bool);
  make_.model.settings.push_back(make_.assign(is_stale, make_.boolean(true)));
  for (const VariableId output : outputs) producers_.emplace(output, entries_.size());
  entries_.push_back({is_stale, make_.add_routine(name, {}, use), only_if});
  return entries_.size() - 1;
}

void Freshness::define(size_t derived, const Block& reads, Block body) {
  Entry& entry = entries_[derived];
  std::ranges::copy(model::mentioned_variables(make_.model, reads), std::inserter(entry.reads, entry.reads.end()));
  if (const auto& copies = make_.model.copies) entry.reads.insert(make_.id(copies->active));
  entry.is_timed = model::mentions(make_.model, reads, {Op::Time, Op::Step, Op::Draw});
  // Clearing the flag first ends the recursion of a loop through a delay.
  body.insert(body.begin(), make_.assign(entry.is_stale, make_.boolean(false)));
  make_.plan.routines[entry.routine].body = std::move(body);
}

void Freshness::refresh(size_t derived, Block& out) {
  out.push_back(make_.when(entries_[derived].is_stale, {make_.invoke(entries_[derived].routine)}));
}

void Freshness::ensure(const Block& code, Block& out) {
  std::set<size_t> needed;
  for (const VariableId variable : model::mentioned_variables(make_.model, code))
    if (const auto producer = producers_.find(variable); producer != producers_.end()) needed.insert(producer->second);
  for (const size_t derived : needed) {
    Block update;
    refresh(derived, update);
    const auto only_if = entries_[derived].only_if;
    append(out, only_if ? Block{make_.when(*only_if, std::move(update))} : std::move(update));
  }
}

void Freshness::finish() {
  for (size_t derived = 0; derived < entries_.size(); ++derived) {
    Entry& entry = entries_[derived];
    std::vector<VariableId> pending(entry.reads.begin(), entry.reads.end());
    while (!pending.empty()) {
      const auto producer = producers_.find(pending.back());
      pending.pop_back();
      if (producer == producers_.end()) continue;
      const Entry& source = entries_[producer->second];
      entry.is_circular |= producer->second == derived;
      entry.is_timed |= source.is_timed;
      for (const VariableId read : std::set(source.reads))
        if (entry.reads.insert(read).second) pending.push_back(read);
    }
    for (const VariableId read : entry.reads)
      if (!is_derived(read)) make_.plan.dependents[read].push_back(make_.id(entry.is_stale));
  }
}

void Freshness::expire_timed(Block& out) {
  for (const Entry& entry : entries_)
    if (entry.is_timed) out.push_back(make_.assign(entry.is_stale, make_.boolean(true)));
}

void Freshness::expire_all(Block& out) {
  for (const Entry& entry : entries_) out.push_back(make_.assign(entry.is_stale, make_.boolean(true)));
}

void Freshness::expire(const std::set<VariableId>& changed, Block& out) {
  for (const Entry& entry : entries_)
    if (std::ranges::any_of(entry.reads, [&](VariableId read) { return changed.contains(read); }))
      out.push_back(make_.assign(entry.is_stale, make_.boolean(true)));
}

}  // namespace nnm::plan

#include "compiler/kernel/number_values.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "compiler/kernel/simplify.h"

namespace nnm::kernel {
namespace {

class Numbering {
 public:
  explicit Numbering(const Kernel& source) : source_(source), renamed_(source), is_assigned_(source), scopes_(1) {
    result_.name = source.name;
    result_.instructions.reserve(source.instructions.size());
    walk(source, source.body, [&](ValueId id) {
      if (source[id].op == Op::Set) is_assigned_[source[id].operands[0]] = true;
      if (source[id].op == Op::Append) is_assigned_[source[id].operands[1]] = true;
    });
  }

  Kernel run() {
    rewrite(source_.body);
    result_.body = std::move(scopes_[0].block);
    return std::move(result_);
  }

 private:
  /// A block of the result that is still being written.
  struct Scope {
    Block block;
    bool repeats = false;
    size_t outermost_reach = 0;  ///< Values may move out only as far as this scope.
  };

  struct KnownLoad {
    ValueId id{};
    size_t memory_version = 0;
  };

  void rewrite(const Block& block) {
    for (const ValueId id : block) {
      const Instruction& old = source_[id];
      Instruction instruction{.op = old.op, .type = old.type, .varying = old.varying, .immediate = old.immediate};
      for (const ValueId operand : old.operands) instruction.operands.push_back(renamed_[operand]);
      if ((old.op == Op::Local && !is_assigned_[id]) || (old.op == Op::Get && !is_assigned_[old.operands[0]])) {
        renamed_[id] = instruction.operands[0];
      } else if (is_pure(old.op)) {
        renamed_[id] = number(std::move(instruction));
      } else if (old.op == Op::Load) {
        load(id, std::move(instruction));
      } else if (old.op == Op::If && is_always(instruction.operands[0], true)) {
        rewrite(old.body);
      } else if (!has_no_effect(instruction)) {
        keep(id, std::move(instruction));
      }
    }
  }

  bool is_always(ValueId condition, bool truth) const {
    return result_[condition].op == Op::Constant && (result_[condition].immediate != 0) == truth;
  }

  bool has_no_effect(const Instruction& instruction) const {
    if (instruction.op == Op::If || instruction.op == Op::Leave) return is_always(instruction.operands[0], false);
    return instruction.op == Op::Check &&
           (is_always(instruction.operands[0], true) || checked_.contains(instruction.operands[0]));
  }

  bool has_varying_operand(const Instruction& instruction) const {
    return std::ranges::any_of(instruction.operands, [&](ValueId id) { return result_[id].varying; });
  }

  void load(ValueId old_id, Instruction instruction) {
    instruction.varying = has_varying_operand(instruction);
    KnownLoad& known = loads_[instruction];
    if (known.memory_version != memory_version_) {
      keep(old_id, std::move(instruction));
      known = {renamed_[old_id], memory_version_};
    }
    renamed_[old_id] = known.id;
  }

  void keep(ValueId old_id, Instruction instruction) {
    const Op op = instruction.op;
    // A loop's body may follow its own stores.
    if (op == Op::Store || op == Op::Append || op == Op::Call || op == Op::Loop || op == Op::Lanes) ++memory_version_;
    if (op == Op::Check) checked_.insert(instruction.operands[0]);
    const bool is_rare = instruction.is_rare_branch();
    if (op != Op::Local && op != Op::Lanes && op != Op::Append) instruction.varying = has_varying_operand(instruction);
    const size_t depth = scopes_.size() - 1;
    // The index of `Lanes` belongs to its body.
    const ValueId id = renamed_[old_id] = create(std::move(instruction), op == Op::Lanes ? depth + 1 : depth);
    if (has_body(op)) {
      scopes_.push_back(
          {.repeats = op != Op::If, .outermost_reach = is_rare ? depth + 1 : scopes_[depth].outermost_reach});
      rewrite(source_[old_id].body);
      for (const ValueId inner : scopes_.back().block) {
        if (result_[inner].op == Op::Check) checked_.erase(result_[inner].operands[0]);
        result_[inner].op == Op::Load ? loads_.erase(result_[inner]) : known_.erase(result_[inner]);
      }
      result_[id].body = std::move(scopes_.back().block);
      scopes_.pop_back();
    }
    scopes_.back().block.push_back(id);
  }

  ValueId number(Instruction original) {
    auto simplified = simplify(result_, std::move(original), [this](Type type, int64_t bits) {
      return number({.op = Op::Constant, .type = type, .immediate = bits});
    });
    if (const ValueId* existing = std::get_if<ValueId>(&simplified)) return *existing;
    auto& instruction = std::get<Instruction>(simplified);
    instruction.varying = has_varying_operand(instruction);
    const auto [entry, is_new] = known_.try_emplace(instruction);
    if (is_new) {
      const size_t depth = home_of(instruction);
      entry->second = create(std::move(instruction), depth);
      scopes_[depth].block.push_back(entry->second);
    }
    return entry->second;
  }

  /// The scope just outside the outermost loop that the instruction can leave, or else the current one.
  size_t home_of(const Instruction& instruction) const {
    const size_t current = scopes_.size() - 1;
    if (instruction.operands.empty()) return 0;
    // Further out, more lanes are active, and theirs may not be valid addresses.
    if (instruction.op == Op::LoadStable && instruction.varying) return current;
    size_t depth = scopes_.back().outermost_reach;
    for (const ValueId operand : instruction.operands) depth = std::max(depth, depths_[static_cast<size_t>(operand)]);
    while (depth < current && !scopes_[depth + 1].repeats) ++depth;
    return depth;
  }

  ValueId create(Instruction instruction, size_t depth) {
    result_.instructions.push_back(std::move(instruction));
    depths_.push_back(depth);
    return static_cast<ValueId>(depths_.size() - 1);
  }

  const Kernel& source_;
  ValueMap<ValueId> renamed_;
  ValueMap<bool> is_assigned_;
  Kernel result_;
  std::vector<size_t> depths_;
  std::vector<Scope> scopes_;
  boost::unordered_flat_map<Instruction, ValueId> known_;  ///< The pure values of the open scopes.
  boost::unordered_flat_map<Instruction, KnownLoad> loads_;
  boost::unordered_flat_set<ValueId> checked_;  ///< The conditions that have passed a check in the open scopes.
  size_t memory_version_ = 1;                   ///< Goes up wherever memory may change.
};

}  // namespace

Kernel number_values(const Kernel& kernel) { return Numbering(kernel).run(); }

}  // namespace nnm::kernel

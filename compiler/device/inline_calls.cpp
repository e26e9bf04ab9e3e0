#include "compiler/device/inline_calls.h"

#include <algorithm>
#include <set>

#include "compiler/kernel/teams.h"

namespace nnm::device {
namespace {

using namespace kernel;  // NOLINT(google-build-using-namespace)

constexpr size_t most_instructions = 100'000;

using MaybeSlot = std::optional<uint32_t>;

class Inliner {
 public:
  explicit Inliner(const Resolve& resolve) : resolve_(resolve) {}

  std::optional<Kernel> run(const Kernel& kernel) {
    Block body;
    expand(kernel, {}, body);
    if (is_too_long()) return std::nullopt;
    result_.name = kernel.name;
    result_.body = std::move(body);
    return std::move(result_);
  }

 private:
  struct Frame {
    const Kernel& kernel;
    const Instruction& call;
    ValueId result{};  ///< A local.
    ValueMap<ValueId> renamed{kernel};
  };

  bool is_too_long() const { return result_.instructions.size() > most_instructions; }

  ValueId expand(const Kernel& callee, const Instruction& call, Block& out) {
    if (is_too_long() || std::ranges::count(open_, &callee) > 0) return {};
    Frame frame{callee, call};
    const bool has_result = call.type != Type::None;
    if (has_result)
      frame.result = result_.add({Op::Local, call.type, false, 0, {result_.add({Op::Constant, call.type}, out)}}, out);
    open_.push_back(&callee);
    copy(frame, callee.body, out);
    open_.pop_back();
    return has_result ? result_.add({Op::Get, call.type, false, 0, {frame.result}}, out) : ValueId{};
  }

  void copy(Frame& frame, const Block& block, Block& out) {
    for (const ValueId id : block) {
      const Instruction& old = frame.kernel[id];
      Instruction copied{old.op, old.type, false, old.immediate};
      for (const ValueId operand : old.operands) copied.operands.push_back(frame.renamed[operand]);
      const bool is_of_arguments = !old.operands.empty() && frame.kernel[old.operands[0]].op == Op::Arguments;
      if (old.op == Op::Arguments) continue;
      if (is_of_arguments && old.op != Op::Store) {
        frame.renamed[id] = frame.call.operands.at(frame.kernel[old.operands[1]].immediate);
      } else if (is_of_arguments) {
        if (frame.call.type != Type::None)
          result_.add({Op::Set, Type::None, false, 0, {frame.result, copied.operands[2]}}, out);
      } else if (old.op == Op::Call && old.immediate >= 0) {
        frame.renamed[id] = expand(resolve_(old.immediate, constants_of(copied)), copied, out);
      } else if (old.op != Op::If || !fresh_.contains(flag_tested_by(copied))) {
        if (old.op == Op::Store) fresh_.erase(result_.slot_of(copied));
        const ValueId made = frame.renamed[id] = result_.add(std::move(copied), out);
        if (has_body(old.op)) copy_body(frame, old, made);
      }
    }
  }

  /// A derived value's routine is called behind a flag, which it clears first. Whatever makes one of its own inputs
  /// stale sets that flag too, so after the branch all that it brought up to date is fresh, whether or not it was
  /// taken.
  void copy_body(Frame& frame, const Instruction& old, ValueId made) {
    if ((old.op == Op::Loop || old.immediate == is_spread) && may_set_flags(frame.kernel, old.body)) fresh_.clear();
    const std::set<MaybeSlot> before = fresh_;
    Block body;
    copy(frame, old.body, body);
    const auto first = std::ranges::find(body, Op::Store, [&](ValueId id) { return result_[id].op; });
    const MaybeSlot flag = old.op == Op::If ? flag_tested_by(result_[made]) : std::nullopt;
    if (flag && first != body.end() && result_.slot_of(result_[*first]) == flag && is_call(frame.kernel, old.body))
      fresh_.insert(flag);
    else
      std::erase_if(fresh_, [&](MaybeSlot slot) { return !before.contains(slot); });
    result_[made].body = std::move(body);
  }

  static bool is_call(const Kernel& kernel, const Block& block) {
    return block.size() == 1 && kernel[block[0]].op == Op::Call;
  }

  static bool may_set_flags(const Kernel& kernel, const Block& block) {
    bool may = false;
    walk(kernel, block, [&](ValueId id) {
      const Instruction& each = kernel[id];
      may |= (each.op == Op::Call && each.immediate >= 0) ||
             (each.op == Op::Store && kernel[each.operands[0]].op == Op::Globals);
    });
    return may;
  }

  MaybeSlot flag_tested_by(const Instruction& branch) const {
    const Instruction& condition = result_[branch.operands[0]];
    const bool is_flag = condition.op == Op::Convert && result_[condition.operands[0]].op == Op::Load;
    return is_flag ? result_.slot_of(result_[condition.operands[0]]) : std::nullopt;
  }

  std::vector<int64_t> constants_of(const Instruction& call) const {
    std::vector<int64_t> constants;
    for (const ValueId operand : call.operands)
      if (result_[operand].op == Op::Constant) constants.push_back(result_[operand].immediate);
    return constants;
  }

  const Resolve& resolve_;
  Kernel result_;
  std::vector<const Kernel*> open_;
  std::set<MaybeSlot> fresh_;  ///< The flags that are known to be clear.
};

}  // namespace

std::optional<Kernel> inline_calls(const Kernel& kernel, const Resolve& resolve) {
  return Inliner(resolve).run(kernel);
}

}  // namespace nnm::device

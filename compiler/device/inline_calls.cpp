#include "compiler/device/inline_calls.h"

#include <algorithm>

namespace nnm::device {
namespace {

using namespace kernel;  // NOLINT(google-build-using-namespace)

constexpr size_t most_instructions = 1'000'000;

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

  ValueId add(Instruction instruction, Block& out) {
    result_.instructions.push_back(std::move(instruction));
    return out.emplace_back(static_cast<ValueId>(result_.instructions.size() - 1));
  }

  ValueId expand(const Kernel& callee, const Instruction& call, Block& out) {
    if (is_too_long() || std::ranges::count(open_, &callee) > 0) return {};
    Frame frame{callee, call};
    const bool has_result = call.type != Type::None;
    if (has_result) frame.result = add({Op::Local, call.type, false, 0, {add({Op::Constant, call.type}, out)}}, out);
    open_.push_back(&callee);
    copy(frame, callee.body, out);
    open_.pop_back();
    return has_result ? add({Op::Get, call.type, false, 0, {frame.result}}, out) : ValueId{};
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
          add({Op::Set, Type::None, false, 0, {frame.result, copied.operands[2]}}, out);
      } else if (old.op == Op::Call && old.immediate >= 0) {
        frame.renamed[id] = expand(resolve_(old.immediate, constants_of(copied)), copied, out);
      } else {
        const ValueId made = frame.renamed[id] = add(std::move(copied), out);
        Block body;
        copy(frame, old.body, body);
        result_[made].body = std::move(body);
      }
    }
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
};

}  // namespace

std::optional<Kernel> inline_calls(const Kernel& kernel, const Resolve& resolve) {
  return Inliner(resolve).run(kernel);
}

}  // namespace nnm::device

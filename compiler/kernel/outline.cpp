#include "compiler/kernel/outline.h"

#include "compiler/kernel/drop_unused.h"

namespace nnm::kernel {
namespace {

/// Works on a copy of the kernel, in which the values that the loop reads get new definitions under their old ids.
class Outliner {
 public:
  explicit Outliner(const Kernel& kernel) : original_(kernel), kernel_{kernel.name, kernel.instructions} {}

  OutlinedLoop run(ValueId loop) {
    if (kernel_[loop].op == Op::Lanes) {
      const ValueId next = add(receive(Type::I64, loop_next_index));
      kernel_[loop].operands[0] = next;
    }
    ValueMap<bool> is_defined(original_);
    walk(original_, {loop}, [&](ValueId id) {
      is_defined[id] = true;
      if (original_[id].op == Op::Arguments) redefine(id);
      for (const ValueId operand : original_[id].operands) {
        if (is_defined[operand]) continue;
        is_defined[operand] = true;
        redefine(operand);
        kernel_.body.push_back(operand);
      }
    });
    kernel_.body.push_back(loop);
    for (size_t place = 0; place < shared_.size(); ++place)
      if (original_[shared_[place]].op == Op::Local) give_back(shared_[place], loop_first_shared + place);
    return {drop_unused(kernel_), shared_};
  }

 private:
  static Type carrier_of(Type type) { return type == Type::Bool || type == Type::I32 ? Type::I64 : type; }

  ValueId add(Instruction instruction) { return kernel_.add(std::move(instruction), kernel_.body); }

  ValueId index_of(Type carrier, size_t argument) {
    const auto index = static_cast<int64_t>(argument * sizeof(int64_t) / size_in_bytes(carrier));
    return add({.op = Op::Constant, .type = Type::I64, .immediate = index});
  }

  Instruction receive(Type type, size_t argument) {
    const Type carrier = carrier_of(type);
    const Instruction load{.op = Op::Load, .type = carrier, .operands = {arguments_, index_of(carrier, argument)}};
    return carrier == type ? load : Instruction{.op = Op::Convert, .type = type, .operands = {add(load)}};
  }

  void redefine(ValueId id) {
    const Op op = original_[id].op;
    const Type type = original_[id].type;
    if (op == Op::Constant || op == Op::Globals || op == Op::Closure) return;
    if (op != Op::Arguments) shared_.push_back(id);
    Instruction value =
        receive(type, op == Op::Arguments ? size_t{loop_outer_arguments} : loop_first_shared + shared_.size() - 1);
    if (op == Op::Local) value = {.op = Op::Local, .type = type, .operands = {add(value)}};
    kernel_[id] = std::move(value);
  }

  void give_back(ValueId local, size_t argument) {
    const Type type = original_[local].type, carrier = carrier_of(type);
    ValueId value = add({.op = Op::Get, .type = type, .operands = {local}});
    if (carrier != type) value = add({.op = Op::Convert, .type = carrier, .operands = {value}});
    add({.op = Op::Store, .operands = {arguments_, index_of(carrier, argument), value}});
  }

  const Kernel& original_;
  Kernel kernel_;
  ValueId arguments_ = add({.op = Op::Arguments, .type = Type::Pointer});
  std::vector<ValueId> shared_;
};

}  // namespace

OutlinedLoop outline_loop(const Kernel& kernel, ValueId loop) { return Outliner(kernel).run(loop); }

}  // namespace nnm::kernel

#pragma once
#include <optional>
#include <vector>

#include "compiler/kernel/builder.h"
#include "compiler/lower/linker.h"

namespace nnm::lower {

using kernel::Value;
using Values = std::vector<Value>;

/// When a kernel runs, which decides what it may assume and call.
enum class Phase : uint8_t {
  Setup,   ///< Before the first statement. A failure is the model's fault.
  Wiring,  ///< Likewise, but on any thread.
  Step,    ///< On any thread.
  Sample,  ///< Between two steps.
  Statement,
};

/// A `kernel::Builder` that knows the runtime's slots, services and checks.
class Writer : public kernel::Builder {
 public:
  Writer(Linker& linker, std::string name, Phase phase) : Builder(std::move(name)), linker(linker), phase(phase) {}

  /// Whether globals keep their values throughout the kernel.
  bool is_parallel() const { return phase == Phase::Wiring || phase == Phase::Step; }
  bool can_call() const { return !is_parallel() && !in_vector_loop; }

  Value read(SlotIndex slot, kernel::Type type);
  void write(SlotIndex slot, Value value);
  Value argument(int64_t position, kernel::Type type) { return load_stable(type, arguments(), integer(position)); }
  /// Where a population's field lies.
  Value field(SlotIndex slot) { return load_stable(kernel::Type::Pointer, globals(), integer(slot)); }
  /// An element of an array of int32s, as an I64.
  Value load_index(Value array, Value place) {
    return convert(load(kernel::Type::I32, array, place), kernel::Type::I64);
  }
  Value step();
  /// `offset` steps after the present one.
  Value time(double offset = 0);
  Value real(Value value) { return as(value, kernel::Type::F64); }
  Value as(Value value, kernel::Type type) { return value.type() == type ? value : convert(value, type); }

  Value service(runtime::Service service, std::initializer_list<Value> operands,
                kernel::Type result = kernel::Type::None);
  Value request(runtime::NetworkService service, Values operands, kernel::Type result = kernel::Type::I64);
  Value call_kernel(runtime::KernelIndex kernel, const Values& operands = {}, kernel::Type result = kernel::Type::None);
  Value site(Span span) { return integer(linker.site(span)); }
  /// `message` is a format string for the details.
  void require(Value condition, Span span, std::string kind, std::string message,
               std::initializer_list<Value> details = {});

  Values read_extents(const runtime::Operand& array);
  void write_extents(const runtime::Operand& array, const Values& extents);
  /// Gives an array these extents, and room for them. Its elements are then undefined.
  Value resize(const runtime::Operand& array, const Values& extents, Span span);
  /// Likewise, but the elements that it has stay where they are.
  Value extend(const runtime::Operand& array, const Values& extents, Span span);
  void exchange(const runtime::Operand& a, const runtime::Operand& b);
  /// Counts work, of which a pass of a simple loop is 1, and now and then lets the runtime stop the simulation.
  void poll_after(int64_t work);
  void release(const runtime::Operand& array);

  Linker& linker;
  const Phase phase;
  bool in_vector_loop = false;
  bool is_for_device = false;

 private:
  Value make_room(runtime::Service how, const runtime::Operand& array, const Values& extents, Span span);
};

/// Text that a format string shows as it is.
std::string literal(std::string_view text);

}  // namespace nnm::lower

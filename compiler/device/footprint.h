// Which memory a kernel's parts touch, so that threads wait for each other only where they must.
#pragma once
#include <map>
#include <optional>
#include <set>

#include "compiler/kernel/kernel.h"
#include "runtime/device/abi.h"

namespace nnm::device {

/// An array goes by the slot that points to it. Slots that may point to one array share a name.
using ArrayName = int64_t;
inline constexpr ArrayName any_array = -1;

/// Any two uses of an array must be kept apart, unless both are reads, both adds, or both by the leader.
enum Use : uint8_t { reads = 1, adds = 2, leader_writes = 4, writes = 8 };

struct Footprint {
  std::map<ArrayName, unsigned> uses;

  void add(const Footprint& other);
  bool conflicts_with(const Footprint& other) const;
};

/// What a spread loop does to the globals.
struct SlotEffects {
  std::map<runtime::SlotIndex, kernel::ValueId> constants;
  bool carries = false;  ///< Whether one pass may read what another has written.
};

/// For a kernel with no calls but intrinsics.
class MemoryUse {
 public:
  explicit MemoryUse(const kernel::Kernel& kernel);

  /// If a load or a store is of a global.
  std::optional<runtime::SlotIndex> slot_of(const kernel::Instruction& access) const;
  /// What a pointer is an offset from.
  const kernel::Instruction& root_of(kernel::ValueId pointer) const;
  /// Of an instruction and all within it. `LoadStable` has none.
  Footprint footprint(kernel::ValueId id) const;
  SlotEffects effects_on_slots(const kernel::Block& block) const;

  const std::set<runtime::SlotIndex>& written_slots() const { return written_slots_; }
  std::vector<runtime::DeviceProgram::Array> arrays() const;

 private:
  ArrayName name_of(kernel::ValueId pointer) const;
  ArrayName name_of_slot(ArrayName slot) const;
  void add_uses(kernel::ValueId id, bool is_shared_out, Footprint& footprint) const;

  const kernel::Kernel& kernel_;
  std::map<ArrayName, ArrayName> same_as_;
  std::set<runtime::SlotIndex> written_slots_, pointer_slots_;
};

}  // namespace nnm::device

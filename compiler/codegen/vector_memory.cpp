// How the vector lane policy reads and writes memory and locals.
#include "compiler/codegen/operations.h"
#include "compiler/codegen/vector_emitter.h"

namespace nnm::codegen {
namespace {

using kernel::Instruction;
using kernel::ValueId;
using llvm::Value;

llvm::Align alignment_of(kernel::Type type) { return llvm::Align(size_in_bytes(type)); }

}  // namespace

Value* VectorEmitter::emit_load(ValueId id) {
  const Instruction& load = kernel_[id];
  llvm::Type* element = scalar_type(ir_, load.type);
  llvm::Type* type = vector_of(element);
  const llvm::Align alignment = alignment_of(load.type);
  Value* zeros = llvm::Constant::getNullValue(type);
  if (Value* address = contiguous_address(load, element)) {
    Value* mask = may_overrun(load) ? nullptr : exact_mask();
    if (mask != nullptr) return ir_.CreateMaskedLoad(type, address, alignment, to_flags(mask), zeros);
    still_in_memory_[id] = address;
    return ir_.CreateAlignedLoad(type, address, alignment);
  }
  if (const auto addresses = addresses_by_lanes(load, element); !addresses.empty()) {
    Value* result = llvm::PoisonValue::get(type);
    for (unsigned lane = 0; lane < plan_.width; ++lane)
      result = ir_.CreateInsertElement(result, ir_.CreateLoad(element, addresses[lane]), lane);
    return result;
  }
  const auto [addresses, flags] = scattered_addresses(load, element);
  return ir_.CreateMaskedGather(type, addresses, alignment, flags, zeros);
}

/// Reading each index from memory again spares the vector units the work of taking it out of a register, and is
/// quicker than the gathers of AVX2 and of AMD's processors. Empty where that cannot be done.
llvm::SmallVector<Value*> VectorEmitter::addresses_by_lanes(const Instruction& access, llvm::Type* element) {
  const ValueId pointer = access.operands[0];
  if (!plan_.moves_by_lanes || region_.mask != nullptr || region_.includes_padding || kernel_[pointer].varying)
    return {};
  ValueId index = access.operands[1];
  std::optional<ValueId> offset;
  if (const Instruction& sum = kernel_[index]; sum.op == kernel::Op::Add && sum.type == kernel::Type::I64) {
    const bool first_varies = kernel_[sum.operands[0]].varying;
    index = sum.operands[first_varies ? 0 : 1];
    offset = sum.operands[first_varies ? 1 : 0];
    if (kernel_[*offset].varying) return {};
  }
  if (kernel_[index].op == kernel::Op::Convert && kernel_[index].type == kernel::Type::I64)
    index = kernel_[index].operands[0];
  const auto indices = still_in_memory_.find(index);
  if (!is_integer(kernel_[index].type) || indices == still_in_memory_.end()) return {};
  Value* base = values_[pointer];
  if (offset) {
    // Before the loop, where LLVM's selection of instructions cannot fold it into each address again.
    const llvm::IRBuilderBase::InsertPointGuard here(ir_);
    if (!is_within_lanes_[*offset] && !is_within_lanes_[pointer]) ir_.SetInsertPoint(before_lanes_->getTerminator());
    base = ir_.CreateGEP(element, base, values_[*offset]);
  }
  llvm::Type* index_type = scalar_type(ir_, kernel_[index].type);
  llvm::SmallVector<Value*> addresses;
  // Loads are what limits such a loop, so narrow indices come in pairs.
  const bool in_pairs = kernel_[index].type == kernel::Type::I32;
  for (unsigned lane = 0; lane < plan_.width; lane += in_pairs ? 2 : 1) {
    Value* word = ir_.CreateAlignedLoad(in_pairs ? ir_.getInt64Ty() : index_type,
                                        ir_.CreateConstGEP1_32(index_type, indices->second, lane),
                                        alignment_of(kernel_[index].type));
    addresses.push_back(ir_.CreateGEP(element, base, ir_.CreateTrunc(word, index_type)));
    if (in_pairs) addresses.push_back(ir_.CreateGEP(element, base, ir_.CreateAShr(word, 32)));
  }
  return addresses;
}

void VectorEmitter::emit_store(const Instruction& store) {
  const kernel::Type type = kernel_[store.operands[2]].type;
  llvm::Type* element = scalar_type(ir_, type);
  const llvm::Align alignment = alignment_of(type);
  Value* value = vector(store.operands[2]);
  Value* address = contiguous_address(store, element);
  if (address == nullptr) {
    if (const auto addresses = addresses_by_lanes(store, element); !addresses.empty()) {
      for (unsigned lane = 0; lane < plan_.width; ++lane)
        ir_.CreateStore(ir_.CreateExtractElement(value, lane), addresses[lane]);
      return;
    }
    const auto [addresses, flags] = scattered_addresses(store, element);
    ir_.CreateMaskedScatter(value, addresses, alignment, flags);
    return;
  }
  Value* mask = may_overrun(store) ? region_.mask : exact_mask();
  if (mask == nullptr) {
    ir_.CreateAlignedStore(value, address, alignment);
  } else if (may_overrun(store) && !unit_.has_mask_registers) {
    // The whole vector is this call's to write, and masked stores are slow or missing.
    Value* old = ir_.CreateAlignedLoad(value->getType(), address, alignment);
    ir_.CreateAlignedStore(ir_.CreateSelect(to_flags(mask), value, old), address, alignment);
  } else {
    ir_.CreateMaskedStore(value, address, alignment, to_flags(mask));
  }
}

void VectorEmitter::emit_set(const Instruction& set) {
  const ValueId local = set.operands[0];
  Value* value = vector(set.operands[1]);
  if (region_.mask != mask_at_declaration_[local]) {
    Value* flags = to_flags(region_.mask);
    value = ir_.CreateSelect(flags, value, read(values_[local]));
  }
  ir_.CreateStore(value, values_[local]);
}

// A loop over the set bits. Appends are sparse, so this beats a compressing store even where there is one.
void VectorEmitter::emit_append(const Instruction& append) {
  Value* count = values_[append.operands[1]];
  const ValueId source = append.operands[2];
  llvm::Type* element = scalar_type(ir_, kernel_[source].type);
  Value* first = consecutive_[source];
  Value* spilled = nullptr;
  if (first == nullptr) {
    spilled = new_variable(vector_of(element));
    ir_.CreateStore(vector(source), spilled);
  }
  Value* mask = exact_mask();
  Value* pending = new_variable(ir_.getInt64Ty());
  ir_.CreateStore(to_bits(mask != nullptr ? mask : splat(ir_.getTrue())), pending);

  llvm::BasicBlock* start = new_block();
  continue_in(start);
  Value* bits = read(pending);
  Value* lane = first_lane(bits);
  Value* value = first != nullptr ? ir_.CreateAdd(first, ir_.CreateTrunc(lane, element))
                                  : ir_.CreateLoad(element, ir_.CreateGEP(element, spilled, lane));
  Value* position = read(count);
  ir_.CreateStore(value, ir_.CreateGEP(element, values_[append.operands[0]], position));
  ir_.CreateStore(ir_.CreateAdd(position, ir_.getInt64(1)), count);
  bits = ir_.CreateAnd(bits, ir_.CreateSub(bits, ir_.getInt64(1)));
  ir_.CreateStore(bits, pending);
  continue_if(ir_.CreateIsNull(bits), start);
}

Value* VectorEmitter::contiguous_address(const Instruction& access, llvm::Type* element) {
  const ValueId pointer = access.operands[0], index = access.operands[1];
  // An I32 index could wrap within the vector.
  if (kernel_[pointer].varying || consecutive_[index] == nullptr || kernel_[index].type != kernel::Type::I64)
    return nullptr;
  return ir_.CreateGEP(element, values_[pointer], consecutive_[index]);
}

std::pair<Value*, Value*> VectorEmitter::scattered_addresses(const Instruction& access, llvm::Type* element) {
  const ValueId pointer = access.operands[0];
  Value* base = kernel_[pointer].varying ? vector(pointer) : values_[pointer];
  Value* addresses = ir_.CreateGEP(element, base, vector(access.operands[1]));
  Value* mask = exact_mask();
  if (mask == nullptr || unit_.has_mask_registers) return {addresses, mask};
  // LLVM would branch on each lane. Sending the inactive ones to a spare place is quicker, to compile and to run.
  Value* spare = new_variable(element);
  ir_.CreateStore(llvm::Constant::getNullValue(element), spare);
  Value* flags = to_flags(mask);
  return {ir_.CreateSelect(flags, addresses, splat(spare)), nullptr};
}

bool VectorEmitter::may_overrun(const Instruction& access) const {
  return plan_.tail == Tail::Overrun && is_at_index(kernel_, access);
}

}  // namespace nnm::codegen

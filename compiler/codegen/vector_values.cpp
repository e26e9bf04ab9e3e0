// How the vector lane policy holds values and masks.
#include <llvm/Analysis/VectorUtils.h>

#include "compiler/codegen/operations.h"
#include "compiler/codegen/vector_emitter.h"

namespace nnm::codegen {

using kernel::Instruction;
using kernel::Op;
using kernel::Type;
using kernel::ValueId;
using llvm::Value;

Value* VectorEmitter::emit_arithmetic(const Instruction& instruction) {
  const bool combines_masks = instruction.op == Op::And || instruction.op == Op::Or || instruction.op == Op::Xor;
  llvm::SmallVector<Value*, 3> operands;
  for (const ValueId id : instruction.operands) {
    operands.push_back(kernel_[id].type == Type::Bool && !combines_masks ? to_flags(vector(id)) : vector(id));
  }
  Value* result = emit_operation(ir_, instruction.op, vector_of(scalar_type(ir_, instruction.type)), operands);
  return instruction.type == Type::Bool ? ir_.CreateSExt(result, mask_type()) : result;
}

Value* VectorEmitter::consecutive_from(const Instruction& instruction) {
  ValueId counting = instruction.operands.front(), other = instruction.operands.back();
  if (instruction.op == Op::Add && consecutive_[counting] == nullptr) std::swap(counting, other);
  Value* first = consecutive_[counting];
  if (first == nullptr) return nullptr;
  if (instruction.op == Op::Convert && instruction.type == Type::I32) return ir_.CreateTrunc(first, ir_.getInt32Ty());
  if ((instruction.op != Op::Add && instruction.op != Op::Subtract) || kernel_[other].varying) return nullptr;
  return emit_operation(ir_, instruction.op, first->getType(), {first, values_[other]});
}

Value* VectorEmitter::vector(ValueId id) {
  if (Value* first = consecutive_[id]) {
    return ir_.CreateAdd(splat(first), ir_.CreateStepVector(vector_of(first->getType())));
  }
  if (kernel_[id].varying) return values_[id];
  if (is_within_lanes_[id] || region_.is_rare) return splat(values_[id]);
  Value*& shared = splats_before_lanes_[values_[id]];
  if (shared == nullptr) {
    const llvm::IRBuilderBase::InsertPointGuard here(ir_);
    ir_.SetInsertPoint(before_lanes_->getTerminator());
    shared = splat(values_[id]);
  }
  return shared;
}

Value* VectorEmitter::splat(Value* scalar) {
  if (scalar->getType()->isIntegerTy(1)) scalar = ir_.CreateSExt(scalar, mask_type()->getElementType());
  return ir_.CreateVectorSplat(plan_.width, scalar);
}

llvm::VectorType* VectorEmitter::vector_of(llvm::Type* element) const {
  return llvm::FixedVectorType::get(element, plan_.width);
}

// Without mask registers, LLVM would pack and unpack a vector of flags wherever it crosses a branch.
llvm::VectorType* VectorEmitter::mask_type() {
  return vector_of(ir_.getIntNTy(unit_.has_mask_registers ? 1 : plan_.element_bits));
}

Value* VectorEmitter::to_flags(Value* mask) { return unit_.has_mask_registers ? mask : ir_.CreateIsNeg(mask); }

Value* VectorEmitter::to_bits(Value* mask) {
  return ir_.CreateZExt(ir_.CreateBitCast(to_flags(mask), ir_.getIntNTy(plan_.width)), ir_.getInt64Ty());
}

Value* VectorEmitter::both(Value* mask, Value* other) { return mask == nullptr ? other : ir_.CreateAnd(mask, other); }

Value* VectorEmitter::any(Value* mask) {
  Value* merged = nullptr;
  for (unsigned lane = 0; lane < plan_.width; lane += plan_.register_lanes) {
    Value* part = ir_.CreateShuffleVector(mask, llvm::createSequentialMask(lane, plan_.register_lanes, 0));
    merged = merged == nullptr ? part : ir_.CreateOr(merged, part);
  }
  return ir_.CreateOrReduce(to_flags(merged));
}

Value* VectorEmitter::before_end() {
  llvm::Type* element = ir_.getIntNTy(plan_.element_bits);
  Value* remaining = ir_.CreateSub(end_index_, first_index_);
  if (element != remaining->getType()) {
    remaining = ir_.CreateTrunc(ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, remaining, ir_.getInt64(plan_.width)),
                                element);
  }
  return ir_.CreateSExt(ir_.CreateICmpSLT(ir_.CreateStepVector(vector_of(element)), splat(remaining)), mask_type());
}

Value* VectorEmitter::exact_mask() {
  return region_.includes_padding ? both(region_.mask, before_end()) : region_.mask;
}

Value* VectorEmitter::first_lane(Value* bits) {
  return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, ir_.getTrue());
}

}  // namespace nnm::codegen

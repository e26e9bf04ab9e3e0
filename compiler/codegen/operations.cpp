#include "compiler/codegen/operations.h"

#include <stdexcept>

namespace nnm::codegen {
namespace {

using kernel::Op;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Value* emit_float(llvm::IRBuilderBase& ir, Op op, llvm::ArrayRef<Value*> operands) {
  Value *a = operands.front(), *b = operands.back();
  switch (op) {
    case Op::Add: return ir.CreateFAdd(a, b);
    case Op::Subtract: return ir.CreateFSub(a, b);
    case Op::Multiply: return ir.CreateFMul(a, b);
    case Op::Divide: return ir.CreateFDiv(a, b);
    case Op::Negate: return ir.CreateFNeg(a);
    case Op::MultiplyAdd: return ir.CreateIntrinsic(intrinsic::fma, {a->getType()}, operands);
    case Op::Min: return ir.CreateSelect(ir.CreateFCmpOLT(a, b), a, b);
    case Op::Max: return ir.CreateSelect(ir.CreateFCmpOGT(a, b), a, b);
    case Op::Abs: return ir.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case Op::Sqrt: return ir.CreateUnaryIntrinsic(intrinsic::sqrt, a);
    case Op::Floor: return ir.CreateUnaryIntrinsic(intrinsic::floor, a);
    case Op::Ceil: return ir.CreateUnaryIntrinsic(intrinsic::ceil, a);
    case Op::RoundEven: return ir.CreateUnaryIntrinsic(intrinsic::nearbyint, a);
    case Op::Less: return ir.CreateFCmpOLT(a, b);
    case Op::LessEqual: return ir.CreateFCmpOLE(a, b);
    case Op::Equal: return ir.CreateFCmpOEQ(a, b);
    default: throw std::logic_error("not an operation on floats");
  }
}

Value* emit_integer_division(llvm::IRBuilderBase& ir, Value* a, Value* b) {
  Value* one = llvm::ConstantInt::get(a->getType(), 1);
  // Dividing by -1, 0 or 1 gives the same as multiplying.
  Value* is_small = ir.CreateICmpULE(ir.CreateAdd(b, one), llvm::ConstantInt::get(a->getType(), 2));
  Value* product = ir.CreateMul(a, b);
  return ir.CreateSelect(is_small, product, ir.CreateSDiv(a, ir.CreateSelect(is_small, one, b)));
}

/// Also takes bools and pointers.
Value* emit_integer(llvm::IRBuilderBase& ir, Op op, llvm::ArrayRef<Value*> operands) {
  Value *a = operands.front(), *b = operands.back();
  const auto shift_count = [&] { return ir.CreateAnd(b, a->getType()->getScalarSizeInBits() - 1); };
  const auto low_half = [&](Value* value) { return ir.CreateAnd(value, UINT32_MAX); };
  switch (op) {
    case Op::Add: return ir.CreateAdd(a, b);
    case Op::Subtract: return ir.CreateSub(a, b);
    case Op::Multiply: return ir.CreateMul(a, b);
    case Op::Divide: return emit_integer_division(ir, a, b);
    case Op::Negate: return ir.CreateNeg(a);
    case Op::MultiplyAdd: return ir.CreateAdd(ir.CreateMul(a, operands[1]), b);
    case Op::MultiplyLow: {
      Value* low = low_half(a);
      return ir.CreateMul(low, low_half(b));
    }
    case Op::Min: return ir.CreateBinaryIntrinsic(intrinsic::smin, a, b);
    case Op::Max: return ir.CreateBinaryIntrinsic(intrinsic::smax, a, b);
    case Op::Abs: return ir.CreateBinaryIntrinsic(intrinsic::abs, a, ir.getFalse());
    case Op::And: return ir.CreateAnd(a, b);
    case Op::Or: return ir.CreateOr(a, b);
    case Op::Xor: return ir.CreateXor(a, b);
    case Op::ShiftLeft: return ir.CreateShl(a, shift_count());
    case Op::ShiftRight: return ir.CreateLShr(a, shift_count());
    case Op::Less: return ir.CreateICmpSLT(a, b);
    case Op::LessEqual: return ir.CreateICmpSLE(a, b);
    case Op::Equal: return ir.CreateICmpEQ(a, b);
    default: throw std::logic_error("not an operation on integers");
  }
}

Value* emit_conversion(llvm::IRBuilderBase& ir, Value* value, llvm::Type* to) {
  llvm::Type* from = value->getType();
  if (to->isIntOrIntVectorTy(1)) {
    Value* zero = llvm::Constant::getNullValue(from);
    return from->isFPOrFPVectorTy() ? ir.CreateFCmpUNE(value, zero) : ir.CreateICmpNE(value, zero);
  }
  const auto cast = llvm::CastInst::getCastOpcode(value, !from->isIntOrIntVectorTy(1), to, true);
  Value* converted = ir.CreateCast(cast, value, to);
  return cast == llvm::Instruction::FPToSI ? ir.CreateFreeze(converted) : converted;
}

Value* emit_reinterpretation(llvm::IRBuilderBase& ir, Value* value, llvm::Type* to) {
  // A pointer and a float can meet only as an integer.
  if (to->isPtrOrPtrVectorTy() || value->getType()->isPtrOrPtrVectorTy()) {
    value = ir.CreateBitOrPointerCast(value, to->getWithNewType(ir.getInt64Ty()));
  }
  return ir.CreateBitOrPointerCast(value, to);
}

}  // namespace

llvm::Type* scalar_type(llvm::IRBuilderBase& ir, kernel::Type type) {
  switch (type) {
    case kernel::Type::Bool: return ir.getInt1Ty();
    case kernel::Type::I32: return ir.getInt32Ty();
    case kernel::Type::I64: return ir.getInt64Ty();
    case kernel::Type::F32: return ir.getFloatTy();
    case kernel::Type::F64: return ir.getDoubleTy();
    case kernel::Type::Pointer: return ir.getPtrTy();
    default: return ir.getVoidTy();
  }
}

Value* emit_constant(llvm::IRBuilderBase& ir, kernel::Type type, int64_t bits) {
  const unsigned width = type == kernel::Type::Bool ? 1 : 8 * size_in_bytes(type);
  return ir.CreateBitOrPointerCast(ir.CreateTrunc(ir.getInt64(bits), ir.getIntNTy(width)), scalar_type(ir, type));
}

Value* emit_operation(llvm::IRBuilderBase& ir, Op op, llvm::Type* result, llvm::ArrayRef<Value*> operands) {
  switch (op) {
    case Op::Select: return ir.CreateSelect(operands[0], operands[1], operands[2]);
    case Op::Convert: return emit_conversion(ir, operands[0], result);
    case Op::Reinterpret: return emit_reinterpretation(ir, operands[0], result);
    case Op::Offset: return ir.CreatePtrAdd(operands[0], operands[1]);
    default:
      return operands[0]->getType()->isFPOrFPVectorTy() ? emit_float(ir, op, operands) : emit_integer(ir, op, operands);
  }
}

}  // namespace nnm::codegen

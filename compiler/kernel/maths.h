// Elementary functions in the kernel form, so that they inline and vectorise. Each takes F32 or F64.
//
// Errors are within about 2 ULP (3 for `tan` and `tanh`), and infinities, NaN and zeros are treated as in C. Runs flush
// subnormal numbers to zero, so such an argument may count as 0, and a result below twice the least normal may be 0.
#pragma once
#include "compiler/kernel/builder.h"

namespace nnm::kernel {

Value exp(Value x);
Value expm1(Value x);
/// (exp(x) - 1) / x, which is 1 at 0.
Value exprel(Value x);
/// x / (exp(x) - 1), which is 1 at 0, given exp(x). If that is 20 ULP off, an F64 result is still within 2e-13.
Value bernoulli_function(Value x, Value exp_x);
Value log(Value x);
Value log1p(Value x);
Value log2(Value x);
Value log10(Value x);
/// Exact wherever the result can be.
Value pow(Value x, Value y);
/// Beyond 2^44, these three are right for an argument that is less than half an ULP from `x`.
Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value atan2(Value y, Value x);
Value tanh(Value x);
Value erf(Value x);
/// To the nearest whole number, with halves away from zero.
Value round(Value x);
/// These three take I64 too. Division is floored, and a remainder has the divisor's sign.
Value sign(Value x);
Value floor_divide(Value a, Value b);
Value modulo(Value a, Value b);
Value is_finite(Value x);

}  // namespace nnm::kernel

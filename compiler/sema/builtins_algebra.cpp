// Products, decompositions and the Fourier transform.
#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/expressions.h"

namespace nnm::sema {

using model::ArrayFunction;
using model::ExprId;
using model::Op;
using model::Type;

namespace {

ExprId computed(Arguments& in, ArrayFunction function, int rank, std::initializer_list<ExprId> arguments) {
  return compute(in.context, function, Type::Real, rank, arguments, in.context.site(in.span, std::string(in.callee)));
}

Bundle results(Context& context, ExprId whole, std::initializer_list<std::pair<const char*, Quantity>> parts) {
  Scope& members = context.keep_scope(nullptr, {});
  for (const auto& [name, part] : parts) members.define({name}, part);
  return {.kind = "a set of results", .members = &members, .whole = whole};
}

/// A matrix with `columns` columns, each of which is `vector`.
ExprId as_columns(Context& context, ExprId vector, ExprId columns, Span span) {
  return transpose(context, fill(context, vector, std::array{columns, extent(context, vector, 0)}, context.site(span)));
}

Quantity outer(Arguments& in) {
  Operand left = array_argument(in, 0, 1);
  const Operand right = array_argument(in, 1, 1);
  left.expr = as_columns(in.context, left.expr, extent(in.context, right.expr, 0), in.span);
  return combine(in.context, ast::BinaryOperator::Multiply, left, right);
}

Quantity solve(Arguments& in) {
  const Operand matrix = array_argument(in, 0, 2);
  const Operand known = array_argument(in, 1);
  require_rank(in.context, known, 2, "the right side of the equations");
  return {computed(in, ArrayFunction::Solve, in.context.model[known.expr].rank, {matrix.expr, known.expr}),
          known.measure / matrix.measure};
}

Quantity inverse(Arguments& in) {
  Context& context = in.context;
  const Operand matrix = array_argument(in, 0, 2);
  const ExprId rows = extent(context, matrix.expr, 0);
  const ExprId places = whole_range(context, {{context.integer(0)}, in.span}, {{rows}, in.span}).expr;
  const ExprId identity = context.apply(Op::Equal, {as_columns(context, places, rows, in.span), places});
  return {computed(in, ArrayFunction::Solve, 2, {matrix.expr, identity}), power(matrix.measure, -1)};
}

Bundle qr(Arguments& in) {
  Context& context = in.context;
  const Operand matrix = array_argument(in, 0, 2);
  const ExprId whole = computed(in, ArrayFunction::Qr, 2, {matrix.expr});
  const ExprId open = context.integer(model::open_end);
  const ExprId split = context.apply(Op::Negate, {extent(context, whole, 1)});
  return results(context, whole,
                 {{"q", {rows_between(context, whole, open, split, in.span)}},
                  {"r", {rows_between(context, whole, split, open, in.span), matrix.measure}}});
}

Bundle eigh(Arguments& in) {
  Context& context = in.context;
  const Operand matrix = array_argument(in, 0, 2);
  const ExprId whole = computed(in, ArrayFunction::Eigh, 2, {matrix.expr});
  return results(
      context, whole,
      {{"values", {pick_along(context, whole, 0, 0, in.span), matrix.measure}},
       {"vectors", {rows_between(context, whole, context.integer(1), context.integer(model::open_end), in.span)}}});
}

Bundle fourier(Arguments& in, bool inverts) {
  Context& context = in.context;
  const Operand real = array_argument(in, 0, 1);
  ExprId imaginary = context.real(0);
  if (in.has(1)) {
    require_measure(context, array_argument(in, 1, 1), {"`imag`", real.measure});
    imaginary = in[1].expr;
  }
  imaginary =
      fill(context, imaginary, std::array{extent(context, real.expr, 0)}, context.site(in.span, "the real part"));
  const ExprId whole = computed(in, ArrayFunction::Fft, 2, {real.expr, imaginary, context.real(inverts ? 1 : 0)});
  const ExprId x = pick_along(context, whole, 0, 0, in.span);
  const ExprId y = pick_along(context, whole, 0, 1, in.span);
  const ExprId squared =
      context.apply(Op::Add, {context.apply(Op::Multiply, {x, x}), context.apply(Op::Multiply, {y, y})});
  return results(context, whole,
                 {{"real", {x, real.measure}},
                  {"imag", {y, real.measure}},
                  {"magnitude", {context.apply(Op::Sqrt, {squared}), real.measure}},
                  {"phase", {context.apply(Op::Atan2, {y, x})}}});
}

}  // namespace

Quantity matrix_product(Context& context, const Operand& left, const Operand& right) {
  for (const Operand* side : {&left, &right})
    if (const int rank = context.model[side->expr].rank; rank < 1 || rank > 2)
      throw Reported(context
                         .error(side->span, "wrong-shape", "`@` takes vectors and matrices, but {} has {} axes",
                                context.quote(side->span), rank)
                         .help(rank == 0 ? "scale by a single value with `*`" : ""));
  const Span span = join(left.span, right.span);
  const Measure measure = combine(context, ast::BinaryOperator::Multiply, left, right).measure;
  const model::Expr& a = context.model[left.expr];
  const model::Expr& b = context.model[right.expr];
  if (a.rank == 1 && b.rank == 1) {
    const ExprId fitted =
        reshape(context, as_real(context, right), std::array{extent(context, left.expr, 0)},
                context.site(span, "`@` needs vectors of one length, but these have {1} and {0} elements"));
    const ExprId terms = context.apply(Op::Multiply, {as_real(context, left), fitted});
    return {reduce(context, model::Reduction::Sum, terms, -1, Type::Real, context.site(span)), measure};
  }
  std::pair factors(left.expr, right.expr);
  // Changing sides spares a copy of the matrix.
  if (a.op == Op::Transpose && b.rank == 1) factors = {right.expr, a.operands[0]};
  if (b.op == Op::Transpose && a.rank == 1) factors = {b.operands[0], left.expr};
  return {compute(context, ArrayFunction::Product, Type::Real, a.rank + b.rank - 2, {factors.first, factors.second},
                  context.site(span, "@")),
          measure};
}

std::vector<Builtin> algebra_builtins() {
  return {
      {"transpose",
       {"array"},
       1,
       1,
       [](Arguments& in) { return Quantity{transpose(in.context, in[0].expr), in[0].measure}; }},
      {"outer", {"a", "b"}, 2, 2, outer},
      {"solve", {"matrix", "b"}, 2, 2, solve},
      {"inverse", {"matrix"}, 1, 1, inverse},
      {"qr", {"matrix"}, 1, 1, qr},
      {"eigh", {"matrix"}, 1, 1, eigh},
      {"fft", {"real", "imag"}, 1, 2, [](Arguments& in) { return fourier(in, false); }},
      {"ifft", {"real", "imag"}, 1, 2, [](Arguments& in) { return fourier(in, true); }},
  };
}

}  // namespace nnm::sema

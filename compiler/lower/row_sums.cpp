#include "compiler/lower/row_sums.h"

namespace nnm::lower {
namespace {

/// With one rounding if the term is a product, as most are.
Value add_term(Value sum, Value term) {
  kernel::Builder* const out = term.builder;
  const kernel::Instruction& made = (*out)[term];
  if (made.op != kernel::Op::Multiply) return sum + term;
  return multiply_add(Value{out, made.operands[0]}, Value{out, made.operands[1]}, sum);
}

}  // namespace

RowSums::RowSums(Evaluator& values, kernel::Type type, int64_t partial_sums, int64_t rows)
    : values_(values), out_(values.out), type_(type), partial_sums_(partial_sums) {
  const int64_t first = out_.linker.program.slot_count;
  out_.linker.program.slot_count += partial_sums * rows;
  room_ = out_.apply(kernel::Op::Offset, {out_.globals(), out_.integer(first * int64_t{sizeof(runtime::Slot)})});
}

Value RowSums::chunks_in(Value length) const {
  constexpr int64_t shortest_worth_lanes = 16;
  return select(length < shortest_worth_lanes, 0, length / partial_sums_);
}

void RowSums::begin(Value first, Value length, const std::vector<Term>& rows) {
  const Value chunks = chunks_in(length);
  values_.when(chunks > 0, [&] {
    values_.lanes(out_.integer(0), out_.integer(partial_sums_), [&](Value lane) {
      std::vector<Value> sums(rows.size());
      for (Value& sum : sums) sum = out_.local(out_.constant(type_, 0));
      values_.count(chunks, [&](Value chunk) {
        for (size_t row = 0; row < rows.size(); ++row) {
          const Value term = rows[row](chunk * partial_sums_, lane);
          out_.set(sums[row], add_term(out_.get(sums[row]), term));
        }
      });
      for (int64_t row = 0; row < std::ssize(rows); ++row)
        out_.store(room_, (first + row) * partial_sums_ + lane, out_.get(sums[row]));
    });
  });
}

Value RowSums::finish(Value row, Value length, const Term& term, Value start, bool is_costly) {
  const Value total = out_.local(start), first = row * partial_sums_;
  const Value done = chunks_in(length) * partial_sums_, rest = length - done;
  values_.when(done > 0, [&] {
    std::vector<Value> sums(partial_sums_);
    for (int64_t lane = 0; lane < partial_sums_; ++lane) sums[lane] = out_.load(type_, room_, first + lane);
    for (size_t half = sums.size() / 2; half > 0; half /= 2)
      for (size_t lane = 0; lane < half; ++lane) sums[lane] = sums[lane] + sums[lane + half];
    out_.set(total, out_.get(total) + sums[0]);
  });
  // The last terms are added one by one. Costly ones are worth a trip through memory, to be computed in lanes.
  if (is_costly)
    values_.lanes(out_.integer(0), rest, [&](Value place) { out_.store(room_, first + place, term(done, place)); });
  values_.count(rest, [&](Value place) {
    out_.set(total, out_.get(total) + (is_costly ? out_.load(type_, room_, first + place) : term(done, place)));
  });
  return out_.get(total);
}

}  // namespace nnm::lower

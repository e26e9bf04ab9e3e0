#include "compiler/model/expression.h"

#include <algorithm>
#include <bit>
#include <boost/container_hash/hash.hpp>
#include <queue>

#include "compiler/model/fold.h"

namespace nnm::model {
namespace {

size_t hash_of(const Expr& expr) {
  size_t hash = boost::hash_range(expr.operands.begin(), expr.operands.end());
  boost::hash_combine(hash, expr.op);
  boost::hash_combine(hash, expr.id);
  boost::hash_combine(hash, std::bit_cast<uint64_t>(expr.number));
  return hash;
}

/// Numbers are compared by their bits, so that a NaN is found again and -0 is not 0.
bool identical(const Expr& a, const Expr& b) {
  return a.op == b.op && a.type == b.type && a.rank == b.rank && a.id == b.id &&
         std::bit_cast<uint64_t>(a.number) == std::bit_cast<uint64_t>(b.number) && a.operands == b.operands;
}

/// Gives an elementwise expression the rank of its operands, and folds or interns it.
ExprId add_elementwise(Expressions& pool, Expr expr) {
  // A draw may have more axes than its parameters.
  if (expr.op != Op::Draw) expr.rank = 0;
  for (const ExprId operand : expr.operands) expr.rank = std::max(expr.rank, pool[operand].rank);
  const auto folded = fold(pool, expr);
  return folded ? *folded : pool.intern(std::move(expr));
}

}  // namespace

std::string_view name(Op op) {
  switch (op) {
    case Op::Constant: return "constant";
    case Op::Read: return "read";
    case Op::Own: return "own";
    case Op::Index: return "index";
    case Op::Pre: return "pre";
    case Op::Post: return "post";
    case Op::Copy: return "copy";
    case Op::Step: return "step";
    case Op::Time: return "time";
    case Op::Dt: return "dt";
    case Op::Size: return "size";
    case Op::Noise: return "noise";
    case Op::Add: return "add";
    case Op::Subtract: return "subtract";
    case Op::Multiply: return "multiply";
    case Op::Divide: return "divide";
    case Op::Negate: return "negate";
    case Op::MultiplyAdd: return "multiply_add";
    case Op::Power: return "power";
    case Op::FloorDivide: return "floor_divide";
    case Op::Modulo: return "modulo";
    case Op::Min: return "min";
    case Op::Max: return "max";
    case Op::Abs: return "abs";
    case Op::Sign: return "sign";
    case Op::Floor: return "floor";
    case Op::Ceil: return "ceil";
    case Op::Round: return "round";
    case Op::Sqrt: return "sqrt";
    case Op::Exp: return "exp";
    case Op::Expm1: return "expm1";
    case Op::Exprel: return "exprel";
    case Op::Bernoulli: return "bernoulli";
    case Op::Log: return "log";
    case Op::Log1p: return "log1p";
    case Op::Log2: return "log2";
    case Op::Log10: return "log10";
    case Op::Sin: return "sin";
    case Op::Cos: return "cos";
    case Op::Tan: return "tan";
    case Op::Atan2: return "atan2";
    case Op::Tanh: return "tanh";
    case Op::Erf: return "erf";
    case Op::Surrogate: return "surrogate";
    case Op::Less: return "less";
    case Op::LessEqual: return "less_equal";
    case Op::Equal: return "equal";
    case Op::And: return "and";
    case Op::Or: return "or";
    case Op::Not: return "not";
    case Op::Select: return "select";
    case Op::Convert: return "convert";
    case Op::Whole: return "whole";
    case Op::Steps: return "steps";
    case Op::Draw: return "draw";
    case Op::Over: return "over";
    case Op::At: return "at";
    case Op::Stack: return "stack";
    case Op::Subscript: return "subscript";
    case Op::Slice: return "slice";
    case Op::Range: return "range";
    case Op::Fill: return "fill";
    case Op::Extent: return "extent";
    case Op::Reduce: return "reduce";
    case Op::Concatenate: return "concatenate";
    case Op::Reshape: return "reshape";
    case Op::Compute: return "compute";
    case Op::SpikeTimes: return "spike_times";
    case Op::SpikeIndices: return "spike_indices";
    case Op::Transpose: return "transpose";
    case Op::SynapseSum: return "synapse_sum";
    case Op::Past: return "past";
  }
  return {};
}

bool is_elementwise(Op op) { return op >= Op::Add && op <= Op::Draw; }

ExprId Expressions::intern(Expr expr) {
  const size_t hash = hash_of(expr);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry)
    if (identical((*this)[entry->second], expr)) return entry->second;
  const auto id = static_cast<ExprId>(nodes_.size());
  nodes_.push_back(std::move(expr));
  by_hash_.emplace(hash, id);
  return id;
}

ExprId Expressions::real(double value) { return intern({.type = Type::Real, .number = value}); }
ExprId Expressions::integer(int64_t value) { return intern({.type = Type::Int, .id = value}); }
ExprId Expressions::boolean(bool value) { return intern({.type = Type::Bool, .id = value ? 1 : 0}); }

ExprId Expressions::apply(Op op, std::initializer_list<ExprId> operands) {
  Expr expr{.op = op, .operands = operands};
  expr.type = (*this)[expr.operands.back()].type;
  if (op == Op::Less || op == Op::LessEqual || op == Op::Equal) expr.type = Type::Bool;
  if (op == Op::Whole || op == Op::Steps) expr.type = Type::Int;
  return add_elementwise(*this, std::move(expr));
}

ExprId Expressions::convert(ExprId value, Type type) {
  if ((*this)[value].type == type) return value;
  return add_elementwise(*this, {.op = Op::Convert, .type = type, .operands = {value}});
}

ExprId Expressions::rebuild(ExprId original, std::span<const ExprId> operands) {
  if (std::ranges::equal(operands, (*this)[original].operands)) return original;
  Expr expr = (*this)[original];
  expr.operands.assign(operands.begin(), operands.end());
  return is_elementwise(expr.op) ? add_elementwise(*this, std::move(expr)) : intern(std::move(expr));
}

std::optional<double> Expressions::constant(ExprId id) const {
  const Expr& expr = (*this)[id];
  if (expr.op != Op::Constant) return std::nullopt;
  return expr.type == Type::Real ? expr.number : static_cast<double>(expr.id);
}

std::vector<ExprId> Expressions::reachable(std::span<const ExprId> roots) const {
  // Taken from the highest id down, all the mentions of one expression come out together.
  std::priority_queue<ExprId> pending(roots.begin(), roots.end());
  std::vector<ExprId> found;
  while (!pending.empty()) {
    const ExprId id = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == id) continue;
    found.push_back(id);
    for (const ExprId operand : (*this)[id].operands) pending.push(operand);
  }
  std::ranges::reverse(found);
  return found;
}

bool Expressions::contains(ExprId root, const std::function<bool(const Expr&)>& test) const {
  return std::ranges::any_of(reachable({&root, 1}), [&](ExprId id) { return test((*this)[id]); });
}

ExprId Expressions::rewrite(ExprId root, const std::function<ExprId(ExprId)>& change) {
  const std::vector<ExprId> originals = reachable({&root, 1});
  std::vector<ExprId> results;
  results.reserve(originals.size());
  for (const ExprId id : originals) {
    auto operands = (*this)[id].operands;
    for (ExprId& operand : operands)
      operand = results[std::ranges::lower_bound(originals, operand) - originals.begin()];
    results.push_back(change(rebuild(id, {operands.data(), operands.size()})));
  }
  return results.back();
}

}  // namespace nnm::model

#include "compiler/sema/context.h"

#include <algorithm>
#include <boost/crc.hpp>

#include "compiler/sema/units.h"

namespace nnm::sema {

void Context::refuse_unimplemented(Span span, std::string_view what) {
  throw Reported(error(span, "not-implemented", "this version of NNM does not implement {}", what));
}

std::string Context::quote(Span span) const {
  constexpr size_t longest = 32;
  const std::string_view text = sources.text(span);
  return text.size() > longest || text.find('\n') != std::string_view::npos ? "this expression"
                                                                            : fmt::format("`{}`", text);
}

model::SiteId Context::site(Span span, std::string subject) {
  return model.add(model::Site{.span = span, .subject = std::move(subject)});
}

model::SiteId Context::random_site(Span span, const std::string& stream) {
  // A standard checksum (ECMA-182), so that a seed gives the same run with any version of any library.
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~uint64_t{0}, ~uint64_t{0}, true, true> checksum;
  const std::string name = fmt::format("{}#{}", stream, stream_lengths_[stream]++);
  checksum.process_bytes(name.data(), name.size());
  return model.add(model::Site{.span = span, .stream = checksum.checksum()});
}

model::ExprId Context::node(model::Op op, model::Type type, int rank, std::span<const model::ExprId> operands,
                            int64_t id, double number) {
  model::Expr expr{.op = op, .type = type, .rank = static_cast<uint8_t>(rank), .id = id, .number = number};
  expr.operands.assign(operands.begin(), operands.end());
  // Rebuilding a placeholder folds what can be folded.
  if (!model::is_elementwise(op) || operands.empty()) return model.expressions.intern(std::move(expr));
  expr.operands.clear();
  return model.expressions.rebuild(model.expressions.intern(std::move(expr)), operands);
}

int Context::height(model::ExprId id) {
  while (heights_.size() <= static_cast<size_t>(id)) {
    int below = 0;
    for (const model::ExprId operand : model[static_cast<model::ExprId>(heights_.size())].operands)
      below = std::max(below, heights_[static_cast<size_t>(operand)]);
    heights_.push_back(below + 1);
  }
  return heights_[static_cast<size_t>(id)];
}

model::UnitId Context::unit(const Measure& measure) {
  measures_.push_back(measure);
  return static_cast<model::UnitId>(measures_.size());
}

model::Unit Context::unit_now(const Measure& measure) const {
  std::vector<Spelling> preferred{measure.spelling};
  preferred.insert(preferred.end(), spellings_.begin(), spellings_.end());
  return display_unit(dimensions.settle(measure.dimension), preferred);
}

void Context::remember_spelling(const Spelling& spelling) {
  constexpr size_t most_remembered = 64;
  if (spellings_.size() < most_remembered && std::ranges::find(spellings_, spelling) == spellings_.end())
    spellings_.push_back(spelling);
}

void Context::settle_units() {
  for (const Measure& measure : measures_) model.units.push_back(unit_now(measure));
  for (model::Variable& variable : model.variables)
    if (variable.unit != model::UnitId{})
      variable.is_time |=
          dimensions.settle(measures_[static_cast<size_t>(variable.unit) - 1].dimension) == Dimension{{second, 1}};
}

const Measure& Context::time(Span use) { return std::get<Quantity>(builtins->value_of(clock, {"dt", use})).measure; }

}  // namespace nnm::sema

#include "compiler/solve/rearrange.h"

namespace nnm::solve {
namespace {

/// What it takes to compute a constant that differs by element in each step.
struct Cost {
  std::optional<ExprId> load;  ///< One value of the element's that it reads.
  bool exceeds_load = false;   ///< Whether it is dearer than a load and some sums and products.
};

class Hoister {
 public:
  explicit Hoister(StepBuilder& builder) : builder_(builder) {}

  bool takes(Term term) {
    const Variation& variation = builder_.variation(term);
    if (variation.changing || variation.fallible || term->type != model::Type::Real) return false;
    // Signs are free, and taking them would store a value twice.
    if (term->op == Op::Negate) return false;
    return variation.by_element ? cost(term).exceeds_load : !term->operands.empty();
  }

 private:
  const Cost& cost(Term root) {
    const auto descend = [&](Term term) {
      return builder_.variation(term).by_element ? all_operands(term) : Operands{};
    };
    return costs_.get(root, descend, [&](Term term) -> Cost {
      if (!builder_.variation(term).by_element) return {};
      // A local of the prepare block is gone by the time of the step.
      if (term->operands.empty()) return {term.id(), term->op == Op::Read};
      const bool is_cheap = term->op == Op::Add || term->op == Op::Subtract || term->op == Op::Multiply ||
                            term->op == Op::Negate || term->op == Op::MultiplyAdd;
      Cost total{.exceeds_load = !is_cheap};
      for (const ExprId operand : term->operands) {
        const Cost& part = costs_[operand];
        total.exceeds_load |= part.exceeds_load || (part.load && total.load && part.load != total.load);
        if (part.load) total.load = part.load;
      }
      return total;
    });
  }

  StepBuilder& builder_;
  Memo<Cost> costs_;
};

}  // namespace

void hoist_constants(StepBuilder& builder, std::span<Term> roots) {
  Hoister hoister(builder);
  Rewriter rewrite([&](Term term) { return hoister.takes(term) ? Operands{} : smooth_operands(term); },
                   [&](Term original, Term rebuilt) {
                     return hoister.takes(original) ? builder.store(builder.phase(original), original) : rebuilt;
                   });
  for (Term& root : roots) root = rewrite(root);
}

}  // namespace nnm::solve

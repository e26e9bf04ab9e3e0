#include "runtime/plan/form.h"

#include "runtime/support/memory.h"

namespace nnm::runtime {

Form choose_form(const ConnectionShape& shape, bool plain) {
  const ConnectionInfo& info = *shape.info;
  if (plain || shape.synapses == 0) return Form::Lists;
  if (info.rule == Rule::All && !info.where) return Form::Dense;
  if (info.weight.kernel || info.delay.kernel || info.repeats || info.rule == Rule::Pairs || !shape.may_use_bits)
    return Form::Lists;
  // From this density the bits take less room than 16-bit lists, and less time.
  constexpr int64_t bits_for_each_synapse = 16;
  const int64_t row_bits = round_up(shape.target.span_in({0, INT32_MAX}).size(), bit_group);
  return shape.synapses >= shape.source.count * row_bits / bits_for_each_synapse ? Form::Bits : Form::Lists;
}

}  // namespace nnm::runtime

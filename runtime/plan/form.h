#pragma once
#include "runtime/plan/shapes.h"

namespace nnm::runtime {

/// How a connection says which targets each source reaches.
enum class Form : uint8_t {
  Lists,  ///< A sorted list of targets for each source.
  Bits,   ///< A bit for each pair. Events are counted, and the weight is added once.
  Dense,  ///< Every source reaches every target, so nothing need be said.
};

/// The targets whose bits share one vector. Rows of bits are padded to a multiple of this.
inline constexpr int64_t bit_group = 256;
/// Lists of targets that span no more neurons than this take 16 bits for each.
inline constexpr int64_t narrow_span = int64_t{1} << 16;

/// The form affects rounding, so it depends on the model's values alone, and never on tiles or threads.
Form choose_form(const ConnectionShape& shape, bool plain);

}  // namespace nnm::runtime

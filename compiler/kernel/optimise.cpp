#include "compiler/kernel/optimise.h"

#include "compiler/kernel/drop_unused.h"
#include "compiler/kernel/number_values.h"

namespace nnm::kernel {

void optimise(Kernel& kernel) { kernel = drop_unused(number_values(kernel)); }

double operations_per_element(Kernel kernel) {
  optimise(kernel);
  double count = 0;
  walk_usual(kernel, kernel.body, [&](ValueId id) { count += kernel[id].varying && kernel[id].op != Op::Lanes; });
  return count;
}

}  // namespace nnm::kernel

#pragma once
#include "compiler/kernel/kernel.h"

namespace nnm::codegen {

/// Orders a block so that independent chains of arithmetic, such as several exponentials, advance together. Written
/// one after another they fill the processor's queues with work that must wait. Only as many chains are begun as hide
/// the latency, since each needs registers. Only pure instructions move, and none past control.
kernel::Block interleave(const kernel::Kernel& kernel, const kernel::Block& block, unsigned registers_per_value);

/// Roughly how many operations could begin while the block's longest chain of varying values is computed.
size_t longest_wait(const kernel::Kernel& kernel, const kernel::Block& block);

}  // namespace nnm::codegen

// Ctrl-C, and the signals that mean the same.
#pragma once
#include "nnm/nnm.h"

namespace nnm::cli {

void stop_on_signals();
void request_stop();
bool is_stop_requested();
/// A request, even one that was made already, then cancels this simulation. Null takes that back.
void cancel_on_stop(nnm_simulation* simulation);

}  // namespace nnm::cli

#include "python/native/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <thread>

namespace nnm::python {
namespace {

std::atomic<CancelOnInterrupt*> innermost;
std::atomic<int> handlers_running;
struct sigaction pythons_action;

}  // namespace

CancelOnInterrupt::CancelOnInterrupt(nnm_simulation* simulation) : simulation_(simulation) {
  thread_local bool is_main_thread = false;
  is_main_thread = is_main_thread || gettid() == getpid();
  if (!is_main_thread) return;
  outer_ = innermost;
  if (outer_ == nullptr) {
    sigaction(SIGINT, nullptr, &pythons_action);
    const bool has_plain_handler = (pythons_action.sa_flags & SA_SIGINFO) == 0 &&
                                   pythons_action.sa_handler != SIG_IGN && pythons_action.sa_handler != SIG_DFL;
    if (!has_plain_handler) return;
  }
  is_active_ = true;
  innermost = this;
  struct sigaction action = pythons_action;
  action.sa_handler = handle;
  sigaction(SIGINT, &action, nullptr);
}

CancelOnInterrupt::~CancelOnInterrupt() {
  if (!is_active_) return;
  if (outer_ == nullptr) sigaction(SIGINT, &pythons_action, nullptr);
  innermost = outer_;
  // The signal may have gone to another thread.
  while (handlers_running > 0) std::this_thread::yield();
  // A signal that came too late for this call must not cancel the next.
  if (has_cancelled_) [[maybe_unused]]
    const nnm_status ignored = nnm_step(simulation_, 0);
}

void CancelOnInterrupt::handle(int signal) {
  ++handlers_running;
  pythons_action.sa_handler(signal);
  for (CancelOnInterrupt* each = innermost; each != nullptr; each = each->outer_) {
    each->has_cancelled_ = true;
    nnm_cancel(each->simulation_);
  }
  --handlers_running;
}

}  // namespace nnm::python

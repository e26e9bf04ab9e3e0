#include "compiler/nnmc/interrupts.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "compiler/nnmc/command.h"

namespace nnm::cli {
namespace {

std::atomic<bool> stop_requested;
std::atomic<nnm_simulation*> running;

}  // namespace

void request_stop() {
  stop_requested = true;
  nnm_cancel(running);
}

bool is_stop_requested() { return stop_requested; }

void cancel_on_stop(nnm_simulation* simulation) {
  running = simulation;
  if (stop_requested) request_stop();
}

void stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    request_stop();
    // A second Ctrl-C does not wait. One that follows at once is the same, passed on by a parent such as `timeout`.
    static std::atomic<time_t> first_interrupt;
    if (signal != SIGINT) return;
    if (time_t none = 0; !first_interrupt.compare_exchange_strong(none, time(nullptr)) && time(nullptr) > none + 1)
      _exit(interrupted);
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    // `nohup` asks for a hang-up to be ignored.
    if (signal != SIGHUP || inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

}  // namespace nnm::cli

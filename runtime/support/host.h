// What the machine, and the limits set on this process, leave for a simulation.
#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "runtime/error.h"

namespace nnm::runtime {

/// The processors that this thread may run on, within its control group's quota.
int available_processors();
/// Leaves the others to processes that work beside this one. Call it before any thread starts.
void limit_processors(int most);
/// In bytes.
double available_memory();

/// While it lives, no more than `bytes` count as available on this thread.
class MemoryCap {
 public:
  explicit MemoryCap(double bytes);
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap();

 private:
  double earlier_;
};

std::string show_bytes(double bytes);

/// Throws unless `bytes` more fit in memory, saying that `subject` needs them. Small amounts are taken on trust,
/// because finding out reads several files.
void require_memory(double bytes, std::string_view subject, Error::Cause cause = Error::Cause::Run,
                    std::optional<SiteIndex> site = {}, std::string_view advice = {});

}  // namespace nnm::runtime

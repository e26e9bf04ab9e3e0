#include "runtime/support/host.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>
#include <utility>

#include "runtime/support/control_groups.h"
#include "runtime/support/system_files.h"

namespace nnm::runtime {
namespace {

constexpr double trusted_bytes = 32e6;
/// How much in smaller amounts a thread takes before it looks again, which is also how much must then be left.
constexpr double bytes_between_looks = 16e6;

thread_local double memory_cap = unlimited, taken_on_trust = 0;
double processor_cap = unlimited;

double address_space_room() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unlimited;
  return static_cast<double>(limit.rlim_cur) - read_number("/proc/self/statm").value_or(0) * getpagesize();
}

double memory_left() {
  constexpr double addressable = 0x1p47;
  return std::max(0.0, std::min({read_number("/proc/meminfo", "MemAvailable:").value_or(unlimited) * 1024,
                                 control_group_memory(), address_space_room(), addressable}));
}

}  // namespace

double available_memory() { return std::min(memory_left(), memory_cap); }

MemoryCap::MemoryCap(double bytes) : earlier_(std::exchange(memory_cap, bytes)) {}

MemoryCap::~MemoryCap() { memory_cap = earlier_; }

std::string show_bytes(double bytes) {
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  for (bytes /= 1000; bytes >= 999.5 && unit + 1 < units.size(); bytes /= 1000) ++unit;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

int available_processors() {
  cpu_set_t allowed;
  const double count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  return static_cast<int>(std::max(1.0, std::min({count, std::floor(control_group_processors()), processor_cap})));
}

void limit_processors(int most) { processor_cap = most; }

void require_memory(double bytes, std::string_view subject, Error::Cause cause, std::optional<SiteIndex> site,
                    std::string_view advice) {
  if (bytes <= trusted_bytes) {
    if ((taken_on_trust += bytes) < bytes_between_looks) return;
    taken_on_trust = 0;
    const double left = memory_left();
    if (left >= bytes + bytes_between_looks) return;
    throw Error(cause, site, "out-of-memory",
                fmt::format("{} needs more memory, and only {} is left", subject, show_bytes(left)),
                std::string(advice));
  }
  const double available = available_memory();
  if (bytes <= available) return;
  throw Error(
      cause, site, "out-of-memory",
      fmt::format("{} needs {} of memory, but only {} is available", subject, show_bytes(bytes), show_bytes(available)),
      std::string(advice));
}

}  // namespace nnm::runtime

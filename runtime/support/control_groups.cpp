#include "runtime/support/control_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "runtime/support/system_files.h"

namespace nnm::runtime {
namespace {

/// The folders of this process's control group and its ancestors. An empty `controller` means version 2.
std::vector<std::string> control_groups(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    path += '/';
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      folders.push_back(fmt::format("{}/sys/fs/cgroup/{}{}/", root, controllers, path.substr(0, end)));
    }
  }
  return folders;
}

double control_group_room(const std::vector<std::string>& folders, const char* limit_file, const char* usage_file,
                          const std::string& label_prefix) {
  double room = unlimited;
  for (const std::string& folder : folders) {
    const std::optional<double> limit = read_number(folder + limit_file);
    if (!limit) continue;
    double used = read_number(folder + usage_file).value_or(0);
    // The system gives up its copies of files before it kills.
    for (const char* label : {"inactive_file", "active_file"})
      used -= read_number(folder + "memory.stat", label_prefix + label).value_or(0);
    room = std::min(room, *limit - used);
  }
  return room;
}

}  // namespace

double control_group_memory(const std::string& root) {
  return std::min(
      control_group_room(control_groups(root, ""), "memory.max", "memory.current", ""),
      control_group_room(control_groups(root, "memory"), "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"));
}

double control_group_processors(const std::string& root) {
  double processors = unlimited;
  for (const std::string& folder : control_groups(root, "")) {
    double quota = 0, period = 0;
    if (std::ifstream(folder + "cpu.max") >> quota >> period) processors = std::min(processors, quota / period);
  }
  for (const std::string& folder : control_groups(root, "cpu")) {
    const double quota = read_number(folder + "cpu.cfs_quota_us").value_or(-1);
    if (quota > 0) processors = std::min(processors, quota / read_number(folder + "cpu.cfs_period_us").value_or(1));
  }
  return processors;
}

}  // namespace nnm::runtime

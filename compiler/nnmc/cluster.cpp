#include "compiler/nnmc/cluster.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "compiler/api/division.h"
#include "compiler/embed/simulation.h"
#include "compiler/nnmc/files.h"
#include "compiler/nnmc/interrupts.h"
#include "compiler/nnmc/parcel.h"

namespace nnm::cli {
namespace {

using namespace std::chrono_literals;
using runtime::Topic;

constexpr const char* advice_on_running_alone = "to run each process by itself, set NNM_MPI=off";

struct Cluster {
  explicit Cluster(runtime::Link& link) : link(link), ranks(link) {}

  runtime::Link& link;
  runtime::Ranks ranks;
  std::optional<runtime::Division> division;
  bool is_to_blame = false, has_concluded = false;
  RankUsage usage;
};

/// It is never destroyed: MPI may still hold its buffers.
Cluster* cluster = nullptr;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Open MPI says how many processes there are, as do MPICH and its kin. Under PMIx alone, only Slurm does.
bool is_launched_with_others() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})
    if (!variable(name).empty()) return variable(name) != "1";
  return !variable("PMIX_RANK").empty() && variable("SLURM_STEP_NUM_TASKS") != "1";
}

runtime::Link& open_link() {
  const std::filesystem::path module =
      variable("NNM_MPI").empty() ? installed_file("mpi.so") : std::filesystem::absolute(variable("NNM_MPI"));
  // MPI's own plug-ins expect to find its symbols.
  void* const library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const opener = library != nullptr ? dlsym(library, runtime::link_opener) : nullptr;
  if (opener != nullptr) return *reinterpret_cast<runtime::LinkOpener>(opener)();
  throw make_error(NNM_USAGE_ERROR, "no-mpi", fmt::format("cannot load NNM's module for MPI: {}", dlerror()),
                   fmt::format("build NNM where MPI is installed, or give the path of `mpi.so` in NNM_MPI; {}",
                               advice_on_running_alone));
}

void require_alike(size_t digest, const char* message, const char* advice) {
  if (std::ranges::count(cluster->ranks.gather_one(Topic::Start, digest), digest) != cluster->ranks.count())
    throw make_error(NNM_USAGE_ERROR, "ranks-unlike", message, advice);
}

/// Ranks that may run on the same processors share them. All take the same number, so that they cut the same tiles.
void share_processors() {
  struct Place {
    std::array<char, HOST_NAME_MAX + 1> host;
    cpu_set_t processors;
  } own{};
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof own.processors, &own.processors);
  const auto neighbours = std::ranges::count_if(cluster->ranks.gather_one(Topic::Start, own), [&](Place other) {
    CPU_AND(&other.processors, &other.processors, &own.processors);
    return other.host == own.host && CPU_COUNT(&other.processors) > 0;
  });
  const int share = runtime::available_processors() / std::max(static_cast<int>(neighbours), 1);
  runtime::limit_processors(std::ranges::min(cluster->ranks.gather_one(Topic::Start, share)));
}

/// The first rank must complete its files before a launcher that has lost a rank kills the rest. It also need not wait
/// for helpers that are deep in work of their own once it has failed.
bool gives_up(runtime::Ranks::Duration waited) {
  if (is_helper()) return is_stop_requested() && waited > 30s;
  return (is_stop_requested() && waited > 400ms) || (cluster->is_to_blame && waited > 3s);
}

bool is_to_blame(const Verdict& verdict) {
  return verdict.status != success && (verdict.errors.empty() || verdict.errors.front().kind != runtime::ranks_differ);
}

}  // namespace

void join_ranks(std::span<char* const> words) {
  if (!is_launched_with_others() || variable("NNM_MPI") == "off") return;
  runtime::Link& link = open_link();
  if (link.count() == 1) {
    link.close();
    throw make_error(NNM_USAGE_ERROR, "no-mpi", "the launcher belongs to another MPI than the one NNM was built with",
                     advice_on_running_alone);
  }
  cluster = new Cluster(link);
  cluster->ranks.gives_up = gives_up;
  size_t digest = boost::hash_value(std::string_view(nnm_version()));
  for (const std::string_view word : words) boost::hash_combine(digest, word);
  require_alike(digest, "the ranks have different options or versions of NNM", advice_on_running_alone);
  share_processors();
}

runtime::Ranks* ranks() { return cluster != nullptr ? &cluster->ranks : nullptr; }

void require_one_model(const Model& model) {
  size_t digest = 0;
  for (const nnm_item& item : model.items())
    if (item.kind == NNM_SOURCE) boost::hash_combine(digest, std::string_view(item.text));
  require_alike(digest, "the ranks have read different models", "keep the model where all the machines can read it");
}

void share_among_ranks(const Model& model, Simulation& simulation) {
  if (cluster == nullptr) return;
  require_one_model(model);
  nnm_simulation& handle = *simulation.handle();
  if (handle.compilation().program().device)
    throw make_error(NNM_USAGE_ERROR, "not-on-gpu", "one simulation cannot use both a GPU and several ranks",
                     "leave out `--device cuda`, or run without `mpirun`");
  handle.machine->divide(cluster->division.emplace(plan_division(handle.compilation(), cluster->ranks)));
}

RankUsage conclude(Verdict& verdict) {
  if (cluster == nullptr) return {};
  RankUsage& most = cluster->usage;
  if (std::exchange(cluster->has_concluded, true)) return most;
  most = {peak_megabytes(), cluster->ranks.bytes_received()};
  cluster->is_to_blame = is_to_blame(verdict);
  if (cluster->is_to_blame)
    std::erase_if(verdict.errors, [](const Error::Diagnostic& each) { return each.kind == runtime::ranks_differ; });
  try {
    for (const auto& message :
         cluster->ranks.conclude(embed::Parcel()(verdict, most.peak_megabytes, most.bytes_received).bytes())) {
      Verdict other;
      RankUsage used;
      embed::Parcel{message}(other, used.peak_megabytes, used.bytes_received);
      most = {std::max(most.peak_megabytes, used.peak_megabytes), std::max(most.bytes_received, used.bytes_received)};
      if (!is_to_blame(verdict) && (is_to_blame(other) || verdict.status == success)) verdict = std::move(other);
    }
  } catch (const runtime::Error& lost) {
    verdict.attempt([&] {
      if (verdict.status == success) throw make_error(NNM_CANCELLED, lost.kind, lost.what());
    });
  }
  return most;
}

ExitStatus leave_ranks(ExitStatus status) {
  if (cluster == nullptr) return status;
  Verdict verdict{status};
  conclude(verdict);
  try {
    // A launcher ends the job at the first rank that fails, so helpers wait for the output, and then succeed.
    cluster->ranks.conclude({});
    cluster->link.close();
    return is_helper() ? success : status;
  } catch (const runtime::Error&) {
    cluster->link.abort(status);
    return status;
  }
}

}  // namespace nnm::cli

#include "compiler/solve/partition.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "compiler/solve/exact.h"

namespace nnm::solve {
namespace {

using model::Method;

/// Limits on `exact_code_size`, beyond which compiling would take far longer than most runs. They are reached by 34 and
/// by 66 equations that all affect each other.
constexpr double largest_automatic_exact = 40'000;
constexpr double largest_exact = 300'000;

class Partitioner {
 public:
  Partitioner(StepBuilder& builder, System& system, const model::Group& group, Diagnostics& diagnostics)
      : builder_(builder), system_(system), group_(group), diagnostics_(diagnostics), all_(system.states.size()) {
    std::iota(all_.begin(), all_.end(), 0);
    for (const size_t k : all_)
      for (const State::Noise& noise : system.states[k].noises) driven_by_[noise.site].push_back(k);
  }

  std::optional<Partition> run() {
    switch (group_.method) {
      case Method::Automatic: return automatic();
      case Method::Exact: return all_exact();
      case Method::ExponentialEuler: return all_exponential();
      case Method::Euler: return all_by(Scheme::Euler);
      case Method::Rk4: return all_by(Scheme::Rk4);
      case Method::BackwardEuler: return all_by(Scheme::BackwardEuler);
      case Method::CrankNicolson: return all_by(Scheme::CrankNicolson);
    }
    return std::nullopt;
  }

 private:
  Partition all_by(Scheme scheme) const { return {.approximate = {{scheme, all_}}}; }
  bool is_linear_in_itself(size_t k) { return !system_.forms->shape(system_.states[k].drift).curved.test(k); }
  bool has_linear_drift(size_t k) { return system_.forms->shape(system_.states[k].drift).linear; }

  bool has_additive_noise(size_t k) {
    return std::ranges::none_of(system_.states[k].noises, [&](const State::Noise& noise) {
      return system_.forms->shape(noise.amplitude).mentions.any();
    });
  }

  /// Whether any coefficient of a linear drift has `property`.
  bool any_rate(size_t k, bool Variation::* property) {
    const Term drift = system_.states[k].drift;
    return std::ranges::any_of(system_.forms->mentioned(drift), [&](size_t unknown) {
      return builder_.variation(system_.forms->slope(drift, unknown)).*property;
    });
  }

  bool has_constant_coefficients(size_t k) {
    const auto changes = [&](const State::Noise& noise) { return builder_.variation(noise.amplitude).changing; };
    return !any_rate(k, &Variation::changing) && std::ranges::none_of(system_.states[k].noises, changes);
  }

  /// The other states that some noise of this one drives.
  Members noise_partners(size_t k) {
    Members partners;
    for (const State::Noise& noise : system_.states[k].noises)
      std::ranges::remove_copy(driven_by_[noise.site], std::back_inserter(partners), k);
    return partners;
  }

  /// Splits `members` into sets with no equation or noise between them.
  std::vector<Members> independent_sets(const Members& members) {
    boost::disjoint_sets_with_storage<> sets(all_.size());
    for (const size_t k : members)
      for (const Members& linked : {system_.states[k].reads, noise_partners(k)})
        for (const size_t other : linked)
          if (std::ranges::binary_search(members, other)) sets.union_set(k, other);
    std::map<size_t, Members> by_root;
    for (const size_t k : members) by_root[sets.find_set(k)].push_back(k);
    std::vector<Members> result;
    for (auto& [root, set] : by_root) result.push_back(std::move(set));
    return result;
  }

  /// The states that can be stepped exactly and cheaply, without regard to the others.
  Members closed_linear_states() {
    Members curved = all_;
    std::erase_if(curved, [&](size_t k) { return is_linear_in_itself(k); });
    const Members feeding_runge_kutta = system_.closure(curved, &State::reads);

    Members pending;
    for (const size_t k : all_) {
      const State& state = system_.states[k];
      // A forcing that is taken at mid-step would bring Runge-Kutta down to second order.
      const bool needs_stages = builder_.variation(state.drift).timed && state.noises.empty() &&
                                (std::ranges::binary_search(feeding_runge_kutta, k) || any_rate(k, &Variation::timed));
      if (!has_linear_drift(k) || !has_additive_noise(k) || needs_stages) {
        pending.push_back(k);
      } else if (!has_constant_coefficients(k)) {
        // Alone it needs one exponential each step; with others it would need a matrix exponential.
        if (!state.reads.empty() || !noise_partners(k).empty()) pending.push_back(k);
        pending.insert(pending.end(), state.readers.begin(), state.readers.end());
      }
    }
    std::vector<bool> excluded(all_.size());
    while (!pending.empty()) {
      const size_t k = pending.back();
      pending.pop_back();
      if (excluded[k]) continue;
      excluded[k] = true;
      for (const Members& linked : {system_.states[k].readers, noise_partners(k)})
        pending.insert(pending.end(), linked.begin(), linked.end());
    }
    Members closed = all_;
    std::erase_if(closed, [&](size_t k) { return excluded[k]; });
    return closed;
  }

  Partition automatic() {
    Partition result{.exact = independent_sets(closed_linear_states())};
    std::erase_if(result.exact,
                  [&](const Members& block) { return exact_code_size(system_, block) > largest_automatic_exact; });
    Members rest = all_;
    for (const Members& block : result.exact)
      std::erase_if(rest, [&](size_t k) { return std::ranges::binary_search(block, k); });
    for (const Members& set : independent_sets(rest)) {
      const bool relaxes = std::ranges::all_of(set, [&](size_t k) { return is_linear_in_itself(k); });
      const Scheme deterministic = relaxes ? Scheme::ExponentialMidpoint : Scheme::Rk4;
      Members& part = result.approximate[system_.is_noisy(set) ? Scheme::Euler : deterministic];
      part.insert(part.end(), set.begin(), set.end());
      std::ranges::sort(part);
    }
    return result;
  }

  std::nullopt_t refuse(size_t k, std::string_view method, std::string_view problem) {
    const State& state = system_.states[k];
    diagnostics_
        .error(state.span, "unsuitable-method",
               fmt::format("`method {}` cannot integrate `{}'`: {}", method, state.name, problem))
        .note(group_.method_span, "the method is chosen here")
        .help("remove the `method` line to have a suitable one chosen, or use `method rk4`");
    return std::nullopt;
  }

  std::optional<Partition> all_exact() {
    for (const size_t k : all_) {
      if (!has_linear_drift(k)) return refuse(k, "exact", "it is not linear in the states");
      if (!has_additive_noise(k)) return refuse(k, "exact", "the size of its noise depends on a state");
      if (any_rate(k, &Variation::timed)) return refuse(k, "exact", "a coefficient varies smoothly with `t`");
    }
    Partition result{.exact = independent_sets(all_)};
    for (const Members& block : result.exact)
      if (exact_code_size(system_, block) > largest_exact)
        return refuse(block.front(), "exact",
                      fmt::format("a system of {} coupled equations is too large", block.size()));
    return result;
  }

  std::optional<Partition> all_exponential() {
    for (const size_t k : all_)
      if (!is_linear_in_itself(k))
        return refuse(k, "exponential_euler", fmt::format("it is not linear in `{}`", system_.states[k].name));
    return all_by(Scheme::ExponentialEuler);
  }

  StepBuilder& builder_;
  System& system_;
  const model::Group& group_;
  Diagnostics& diagnostics_;
  Members all_;
  std::map<model::SiteId, Members> driven_by_;
};

struct Description {
  std::string_view method, reason;
  Members members;
};

Description description(Scheme scheme, const Members& members, const System& system) {
  switch (scheme) {
    case Scheme::Euler:
      return {system.is_noisy(members) ? "Euler-Maruyama" : "Euler", "noisy, with no exact step", members};
    case Scheme::ExponentialEuler: return {"exponential Euler", {}, members};
    case Scheme::ExponentialMidpoint: return {"exponential midpoint", "linear in each variable by itself", members};
    case Scheme::Rk4: return {"fourth-order Runge-Kutta", "not linear", members};
    case Scheme::BackwardEuler: return {"backward Euler", {}, members};
    case Scheme::CrankNicolson: return {"Crank-Nicolson", {}, members};
  }
  return {};
}

}  // namespace

std::optional<Partition> partition(StepBuilder& builder, System& system, const model::Group& group,
                                   Diagnostics& diagnostics) {
  return Partitioner(builder, system, group, diagnostics).run();
}

void describe(const Partition& partition, const System& system, Method asked, Integration& integration) {
  std::vector<Description> parts;
  for (const auto& [scheme, members] : partition.approximate) parts.push_back(description(scheme, members, system));
  if (!partition.exact.empty()) {
    Members& members = parts.emplace_back(Description{"exact", "linear with constant coefficients", {}}).members;
    for (const Members& block : partition.exact) members.insert(members.end(), block.begin(), block.end());
    std::ranges::sort(members);
  }
  std::vector<std::string> methods;
  std::vector<std::string_view> reasons;
  for (const Description& part : parts) {
    std::vector<std::string_view> names;
    for (const size_t k : part.members) names.emplace_back(system.states[k].name);
    methods.push_back(parts.size() == 1 ? std::string(part.method)
                                        : fmt::format("{} for {}", part.method, fmt::join(names, ", ")));
    reasons.push_back(part.reason);
  }
  integration.method = fmt::to_string(fmt::join(methods, "; "));
  integration.reason = asked == Method::Automatic ? fmt::to_string(fmt::join(reasons, "; ")) : "set by `method`";
}

}  // namespace nnm::solve

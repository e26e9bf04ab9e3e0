// `before_step`, `after_step`, and the services that they use.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "tests/unit/runtime/rig.h"

namespace nnm::runtime::testing {
namespace {

/// What was seen in each step that had anything.
using Log = std::map<int64_t, std::vector<int>>;

int64_t ask(Rig& rig, NetworkService service, int64_t subject) {
  return rig.serve(Service::Network, {{.integer = static_cast<int>(service)}, {.integer = subject}}).integer;
}

void set_hooks(Rig& rig, const std::function<void()>& before, const std::function<void()>& after = [] {}) {
  rig.program.before_step = rig.add_kernel([&rig, before](Slot*, double*) {
    ++rig[step_slot].integer;
    before();
    return 0;
  });
  rig.program.after_step = rig.add_kernel([after](Slot*, double*) {
    after();
    return 0;
  });
}

void note(Rig& rig, Log& log, int64_t count, SlotIndex slot) {
  for (int64_t index = 0; index < count; ++index) {
    log[rig[step_slot].integer].push_back(static_cast<int32_t*>(rig[slot].pointer)[index]);
  }
}

/// Three sources that fire in steps 0, 2 and 2, each connected to two targets, with a tap and a queue.
struct Tapped : Rig {
  explicit Tapped(int64_t lag, bool by_source = true, bool has_index = false) {
    add_replay(3, {0, 0.2 * ms, 0.2 * ms}, {1, 2, 0});
    add(Cells{.size = 2});
    add(Link{.source = {0}, .target = {1}});
    for (PopulationInfo& info : program.populations) info.is_cleared = true;
    SynapseTables& tables = program.connections[0].tables.emplace(SynapseTables{by_source});
    if (has_index) tables.rows = {add_slot(), add_slot()};
    tables.fields = {{delays, 8}};
    program.taps = {{0, 0, add_slot({.integer = lag}), add_slot()}};
    program.queues = {{0, delays, add_slot({.integer = lag}), add_slot(), add_slot(), add_slot()}};
    set_hooks(
        *this, [this] { note_events(NetworkService::Dequeue); },
        [this] {
          note(*this, spikes, ask(*this, NetworkService::Spikes, 0), program.taps[0].spikes);
          note_events(NetworkService::Enqueue);
        });
  }

  void note_events(NetworkService service) {
    const int64_t count = ask(*this, service, 0);
    note(*this, synapses, count, program.queues[0].synapses);
    note(*this, sources, count, program.queues[0].sources);
    note(*this, targets, count, program.queues[0].targets);
  }

  SlotIndex delays = add_slot();
  Log spikes, synapses, sources, targets;
};

TEST(Hooks, TapsShowSpikesAfterTheirLagAndAcrossRuns) {
  for (const int64_t lag : {0, 1, 63, 64, 127, 500}) {
    Tapped rig(lag);
    rig.execute([&] {
      for (const int64_t steps : {2, 1, 600}) rig.run(steps);
    });
    EXPECT_EQ(rig.spikes, (Log{{lag, {1}}, {lag + 2, {0, 2}}}));
  }
}

TEST(Hooks, SpikesFiredAtTheStartOfARunAreShownAlone) {
  Tapped rig(0);
  rig.execute([&] {
    rig.run(2);
    rig.set_times(0, {1 * ms, 1 * ms, 0.2 * ms});
    rig.run(1);
  });
  EXPECT_EQ(rig.spikes[2], (std::vector{0, 2, 0}));
}

TEST(Hooks, QueuesOrderEventsByEmissionSourceAndTarget) {
  for (const bool by_source : {false, true}) {
    for (const bool has_index : {false, true}) {
      Tapped rig(0, by_source, has_index);
      const auto number = [&](int source, int target) { return by_source ? source * 2 + target : target * 3 + source; };
      rig.execute([&] {
        auto* delays = static_cast<int64_t*>(rig[rig.delays].pointer);
        delays[number(1, 1)] = 130;
        delays[number(0, 0)] = delays[number(2, 0)] = delays[number(2, 1)] = 128;
        rig.run(200);
      });
      EXPECT_EQ(rig.sources, (Log{{0, {1}}, {2, {0}}, {130, {1, 0, 2, 2}}}));
      EXPECT_EQ(rig.targets, (Log{{0, {0}}, {2, {1}}, {130, {1, 0, 0, 1}}}));
      EXPECT_EQ(rig.synapses[130], (std::vector{number(1, 1), number(0, 0), number(2, 0), number(2, 1)}));
    }
  }
}

TEST(Hooks, WaitsOverTheLimitAreRefused) {
  EXPECT_EQ(Tapped(1'000'001).error_of().kind, "invalid-delay");
  Tapped rig(1);
  EXPECT_EQ(rig.error_of([&] {
                 std::fill_n(static_cast<int64_t*>(rig[rig.delays].pointer), 6, 1'000'000);
                 rig.run(1);
               })
                .kind,
            "invalid-delay");
}

TEST(Hooks, ClearingEitherEndHidesEarlierSpikesButNotLaterOnesOfThatStep) {
  for (const int end : {0, 1}) {
    Tapped rig(5);
    rig.execute([&] {
      rig.run(2);
      ask(rig, NetworkService::ClearSpikes, end);
      rig.set_times(0, {0.2 * ms, 9 * ms, 9 * ms});
      rig.run(20);
    });
    EXPECT_EQ(rig.spikes, (Log{{7, {1}}}));
    EXPECT_EQ(rig.sources, (Log{{7, {1, 1}}}));
  }
}

TEST(ClearSpikes, DropsWhatIsOnEveryRouteAndNothingElse) {
  const PairFunction varied = [](int32_t, int32_t post, int64_t) { return (0.2 + post) * ms; };
  for (const Link& kind :
       {Link{.delay = 1 * ms}, Link{.delays = varied}, Link{.delays = varied, .assigns_delay = true}}) {
    for (const uint32_t cleared : {0, 2}) {
      Rig rig;
      for (int source = 0; source < 2; ++source) rig.add_replay(1, {0});
      for (int target = 0; target < 2; ++target) rig.add(Cells{.size = 3});
      for (const uint32_t source : {0, 1}) {
        for (const uint32_t target : {2, 3}) {
          Link link = kind;
          link.source = {source};
          link.target = {target};
          link.weight = source + 1;
          rig.add(link);
        }
      }
      rig.program.populations[cleared].is_cleared = true;
      rig.execute([&] {
        rig.run(5);
        ask(rig, NetworkService::ClearSpikes, cleared);
        rig.run(50);
      });
      EXPECT_EQ(rig.voltages(2)[2], cleared == 0 ? 2 : 0);
      EXPECT_EQ(rig.voltages(3)[2], cleared == 0 ? 2 : 3);
    }
  }
}

TEST(Hooks, InputOnRequestComesWithinTheHookAndAtNoOtherTime) {
  for (const int threads : {1, 2}) {
    Rig rig;
    rig.options.threads = threads;
    rig.add_replay(1, {0.1 * ms});
    rig.add(Cells{.size = 200, .has_inbox = false});
    rig.add(Link{.source = {0}, .target = {1}, .delay = 0.3 * ms});
    rig.program.populations[1].receives_on_request = true;
    std::vector<double> seen;
    set_hooks(rig, [&] {
      ask(rig, NetworkService::Deliver, 1);
      seen.push_back(rig.voltages(1).back());
    });
    rig.execute([&] { rig.run(5); });
    EXPECT_EQ(seen, (std::vector<double>{0, 0, 0, 1, 1}));
  }
}

TEST(Hooks, AFailedCheckNamesItsTimeAndUndoesTheCount) {
  Rig rig;
  rig.program.before_step = rig.add_kernel([&](Slot*, double*) { return ++rig[step_slot].integer == 4 ? 1 : 0; });
  EXPECT_STREQ(rig.error_of([&] { rig.run(9); }).what(), "neuron 0 of population 0 is not finite (at t = 0.4 ms)");
  EXPECT_EQ(rig[step_slot].integer, 3);
}

TEST(Hooks, AStopIsSeenAtTheNextStep) {
  Rig rig;
  std::atomic<bool> stop = false;
  rig.options.stop = &stop;
  set_hooks(rig, [&] { stop = rig[step_slot].integer == 1000; });
  EXPECT_EQ(rig.error_of([&] { rig.run(5000); }).cause, Error::Cause::Interrupted);
  EXPECT_EQ(rig[step_slot].integer, 1000);
}

TEST(Shuffle, GivesEveryOrderAlikeAndDependsOnStreamAndStep) {
  Rig rig;
  const auto shuffled = [&](int64_t count, int64_t stream) {
    std::vector<int64_t> values(count);
    rig.serve(Service::Network, {{.integer = static_cast<int>(NetworkService::Shuffle)},
                                 {.pointer = values.data()},
                                 {.integer = count},
                                 {.integer = stream}});
    return values;
  };
  rig.execute([&] {
    std::map<std::vector<int64_t>, int> counts;
    for (int stream = 0; stream < 6000; ++stream) ++counts[shuffled(3, stream)];
    EXPECT_EQ(counts.size(), 6);
    for (const auto& [order, count] : counts) {
      EXPECT_TRUE(std::ranges::is_permutation(order, std::vector<int64_t>{0, 1, 2}));
      EXPECT_NEAR(count, 1000, 120);
    }
    const std::vector<int64_t> first = shuffled(50, 0);
    EXPECT_EQ(shuffled(50, 0), first);
    rig.run(1);
    EXPECT_NE(shuffled(50, 0), first);
  });
}

}  // namespace
}  // namespace nnm::runtime::testing

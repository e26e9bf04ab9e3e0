// A closed loop: this program simulates a pole on a cart, and the spiking network in pole.nnm learns to balance it.
//
//   pole pole.nnm [SEED [NAME=VALUE...]]
#include <cmath>
#include <cstdio>
#include <nnm/nnm.hpp>
#include <random>

namespace {

constexpr double decision_seconds = 0.02, goal_seconds = 20;
constexpr int most_trials = 300, wins_needed = 5;

/// Half a metre to its middle and 100 g, on a cart of 1 kg whose track has no end.
struct Pole {
  void push(double newtons) {
    constexpr double gravity = 9.8, half_length = 0.5, own_mass = 0.1, mass = 1.1;
    const double sine = std::sin(angle), cosine = std::cos(angle);
    const double cart = (newtons + own_mass * half_length * spin * spin * sine) / mass;
    spin += decision_seconds * (gravity * sine - cosine * cart) /
            (half_length * (4.0 / 3 - own_mass * cosine * cosine / mass));
    angle += decision_seconds * spin;
  }
  bool has_fallen() const { return std::abs(angle) > 0.21; }

  double angle = 0, spin = 0;
};

/// Gives how long the pole stayed up.
double run_trial(nnm::Simulation& brain, Pole pole) {
  const nnm::Variable angle = brain.variable("angle", ""), spin = brain.variable("spin", "1/s");
  const auto show = [&] {
    angle.write(pole.angle);
    spin.write(pole.spin);
  };
  show();
  brain.call("begin_trial");
  const double start = brain.time();
  while (!pole.has_fallen() && brain.time() - start < goal_seconds) {
    brain.run(decision_seconds - 0.001);
    double newtons = 0;
    for (const int32_t neuron : brain.take_spikes("motor").neurons) newtons += neuron == 0 ? -2 : 2;
    pole.push(newtons);
    show();
    brain.call("judge", {pole.has_fallen() ? 1.0 : 0.0});
  }
  return brain.time() - start;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 2) throw std::invalid_argument("usage: pole pole.nnm [SEED [NAME=VALUE...]]\n");
  const uint64_t seed = count > 2 ? std::stoull(words[2]) : 1;
  nnm::ModelOptions options{.exposed = {"judge(1)"}};
  for (int word = 3; word < count; ++word) options.settings.push_back({"", words[word]});
  nnm::Simulation brain(nnm::Model::from_file(words[1], options), {.seed = seed});
  brain.listen("motor");

  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> tilt(-0.05, 0.05);
  for (int trial = 1, wins = 0; trial <= most_trials; ++trial) {
    const double seconds = run_trial(brain, {.angle = tilt(random)});
    std::printf("trial %d: %.2f s\n", trial, seconds);
    wins = seconds >= goal_seconds ? wins + 1 : 0;
    if (wins < wins_needed) continue;
    std::printf("balanced for %.0f s, %d times running\n", goal_seconds, wins);
    return 0;
  }
  std::puts("did not learn");
  return 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}

#pragma once
#include <chrono>
#include <cstdint>

namespace nnm::runtime {

/// Finds out by timing whether the team is faster than one thread, which it is not when other programs hold the
/// processors. It tries each briefly, follows the faster for much longer, and then tries again.
class TeamTrial {
 public:
  using Duration = std::chrono::nanoseconds;

  bool uses_team() const { return phase_ == Phase::Team || (phase_ == Phase::Winner && has_team_won_); }
  /// Takes the time of steps that were run as `uses_team` said.
  void note(int64_t steps, Duration time);

 private:
  enum class Phase : uint8_t { Team, Alone, Winner };

  Phase phase_ = Phase::Team;
  bool has_team_won_ = true;
  int64_t steps_ = 0;
  Duration time_{}, phase_length_ = team_length, team_time_{};
  double team_pace_ = 0;

  /// Long enough to take in several of the system's time slices.
  static constexpr Duration team_length = std::chrono::milliseconds(20);
};

}  // namespace nnm::runtime

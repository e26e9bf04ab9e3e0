#include "runtime/schedule/team_trial.h"

namespace nnm::runtime {

void TeamTrial::note(int64_t steps, Duration time) {
  constexpr Duration alone_length = std::chrono::milliseconds(4);
  constexpr int winner_length_for_each_loser_length = 50;
  steps_ += steps;
  time_ += time;
  if (time_ < phase_length_) return;

  const double pace = static_cast<double>(time_.count()) / static_cast<double>(steps_);
  if (phase_ == Phase::Team) {
    team_pace_ = pace;
    team_time_ = time_;
    phase_ = Phase::Alone;
    phase_length_ = alone_length;
  } else if (phase_ == Phase::Alone) {
    has_team_won_ = team_pace_ <= pace;
    phase_ = Phase::Winner;
    phase_length_ = (has_team_won_ ? time_ : team_time_) * winner_length_for_each_loser_length;
  } else {
    phase_ = Phase::Team;
    phase_length_ = team_length;
  }
  steps_ = 0;
  time_ = {};
}

}  // namespace nnm::runtime

// The training of examples/reinforcement/td_gammon.nnm as anyone would write it in C++, with the same board, the same
// search and a dense network. Usage: td_gammon GAMES. Prints one line of JSON.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

namespace {

using Board = std::array<int8_t, 52>;
using Boards = std::vector<Board>;

Board turned(Board board) {
  std::ranges::reverse(board);
  return board;
}

Boards distinct(Boards boards) {
  std::ranges::sort(boards);
  boards.erase(std::ranges::unique(boards).begin(), boards.end());
  return boards;
}

Boards play_die(const Boards& boards, int die) {
  Boards found;
  for (const Board& board : boards) {
    int last = 25;
    while (last > 0 && board[last] == 0) --last;
    for (int start = last == 25 ? 25 : 1; start <= last; ++start) {
      const int stop = std::max(start - die, 0);
      if (board[start] == 0 || (stop > 0 && board[26 + stop] > 1)) continue;
      if (stop == 0 && (last > 6 || (start < die && start < last))) continue;
      Board& next = found.emplace_back(board);
      --next[start];
      ++next[stop];
      if (stop > 0 && board[26 + stop] == 1) {
        next[26 + stop] = 0;
        ++next[26];
      }
    }
  }
  return found;
}

Boards legal_moves(const Board& board, int a, int b) {
  Boards boards{board};
  if (a == b) {
    for (int die = 0; die < 4; ++die)
      if (Boards next = play_die(boards, a); !next.empty()) boards = distinct(std::move(next));
    return boards;
  }
  const Boards high = play_die(boards, std::max(a, b));
  const Boards low = play_die(boards, std::min(a, b));
  Boards both = play_die(high, std::min(a, b));
  std::ranges::copy(play_die(low, std::max(a, b)), std::back_inserter(both));
  if (!both.empty()) return distinct(std::move(both));
  return !high.empty() ? high : !low.empty() ? low : boards;
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// The last input and the last hidden unit are always 1, for the biases.
class Network {
 public:
  explicit Network(std::mt19937_64& bits) {
    std::uniform_real_distribution<double> uniform(-0.1, 0.1);
    for (auto& row : weights_.lower) std::ranges::generate(row, [&] { return uniform(bits); });
    std::ranges::generate(weights_.upper, [&] { return uniform(bits); });
    inputs_.back() = hidden_.back() = 1;
  }

  double predict(const Board& board, int side, int to_move) {
    const Board seen = side == 0 ? board : turned(board);
    for (int point = 0; point < 48; ++point) {
      const int held = seen[point < 24 ? point + 1 : point + 3];
      for (int level = 0; level < 3; ++level) inputs_[48 * level + point] = held > level;
      inputs_[144 + point] = std::max(held - 3, 0) / 2.0;
    }
    std::ranges::copy(
        std::array{seen[25] / 2.0, seen[26] / 2.0, seen[0] / 15.0, seen[51] / 15.0, 1.0 - to_move, 1.0 * to_move},
        inputs_.begin() + 192);
    // In this order the compiler can use vectors without reordering a sum.
    std::array<double, units> sums{};
    for (size_t input = 0; input < inputs_.size(); ++input)
      for (int unit = 0; unit < units; ++unit) sums[unit] += weights_.lower[input][unit] * inputs_[input];
    std::ranges::transform(sums, hidden_.begin(), logistic);
    double sum = 0;
    for (int unit = 0; unit <= units; ++unit) sum += weights_.upper[unit] * hidden_[unit];
    return chance_ = logistic(sum);
  }

  /// Moves the last prediction, and by the traces those before it, towards `outlook`.
  void learn(double outlook) {
    const auto update = [change = 0.1 * (outlook - chance_)](double& weight, double& trace, double gradient) {
      trace = 0.7 * trace + gradient;
      weight += change * trace;
    };
    const double delta = chance_ * (1 - chance_);
    std::array<double, units> deltas{};
    for (int unit = 0; unit < units; ++unit)
      deltas[unit] = hidden_[unit] * (1 - hidden_[unit]) * weights_.upper[unit] * delta;
    for (int unit = 0; unit <= units; ++unit) update(weights_.upper[unit], traces_.upper[unit], delta * hidden_[unit]);
    for (size_t input = 0; input < inputs_.size(); ++input)
      for (int unit = 0; unit < units; ++unit)
        update(weights_.lower[input][unit], traces_.lower[input][unit], deltas[unit] * inputs_[input]);
  }

  void clear_traces() { traces_ = {}; }

 private:
  static constexpr int features = 198, units = 40;
  struct Synapses {
    std::array<std::array<double, units>, features + 1> lower;
    std::array<double, units + 1> upper;
  };

  Synapses weights_{}, traces_{};
  std::array<double, features + 1> inputs_{};
  std::array<double, units + 1> hidden_{};
  double chance_ = 0;
};

/// Returns the number of turns.
long play(Network& network, std::mt19937_64& bits) {
  std::uniform_int_distribution<int> die(1, 6);
  Board board{};
  board[24] = board[27] = 2;
  board[13] = board[38] = board[6] = board[45] = 5;
  board[8] = board[43] = 3;
  network.clear_traces();
  int side = die(bits) % 2;
  for (long turns = 1;; ++turns, side = 1 - side) {
    Board best{};
    double best_score = -1;
    for (const Board& move : legal_moves(board, die(bits), die(bits))) {
      const double score = move[0] == 15 ? 2 : std::abs(side - network.predict(move, side, 1 - side));
      if (score <= best_score) continue;
      best = move;
      best_score = score;
    }
    network.predict(board, side, side);
    network.learn(std::abs(side - std::min(best_score, 1.0)));
    if (best[0] == 15) return turns;
    board = turned(best);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long games = std::strtol(argv[1], nullptr, 10);
  std::mt19937_64 bits(1);
  Network network(bits);
  long turns = 0;
  const auto began = std::chrono::steady_clock::now();
  for (long game = 0; game < games; ++game) turns += play(network, bits);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  std::printf("{\"simulate_s\": %.6f, \"turns\": %ld}\n", taken.count(), turns);
}

#include "tests/support/on_ranks.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>

namespace nnm::testing {
namespace {

/// What each rank has said in each round that is not over.
struct Board {
  std::mutex mutex;
  std::vector<std::deque<std::vector<std::byte>>> said;  ///< For each listener and speaker.
};

class ThreadLink final : public runtime::Link {
 public:
  ThreadLink(Board& board, int rank, int count) : board_(board), rank_(rank), count_(count) {}

  int rank() const override { return rank_; }
  int count() const override { return count_; }

  void start(const std::byte* own, size_t bytes, std::byte* all) override {
    const std::scoped_lock lock(board_.mutex);
    for (int listener = 0; listener < count_; ++listener)
      board_.said[listener * count_ + rank_].emplace_back(own, own + bytes);
    all_ = all;
    bytes_ = bytes;
  }

  bool is_done() override {
    const std::scoped_lock lock(board_.mutex);
    const auto speakers = std::span(board_.said).subspan(static_cast<size_t>(rank_) * count_, count_);
    if (std::ranges::any_of(speakers, [](const auto& rounds) { return rounds.empty(); })) return false;
    for (auto& rounds : speakers) {
      if (rounds.front().size() != bytes_) throw std::logic_error("the ranks disagree on the size of a round");
      all_ = std::ranges::copy(rounds.front(), all_).out;
      rounds.pop_front();
    }
    return true;
  }

 private:
  Board& board_;
  int rank_, count_;
  std::byte* all_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace

void on_ranks(int count, const std::function<void(runtime::Ranks&)>& work) {
  Board board;
  board.said.resize(static_cast<size_t>(count) * count);
  // Failures that are only the result of another's come last.
  std::vector<std::exception_ptr> failures(size_t{2} * count);
  const auto be_rank = [&](int rank) {
    ThreadLink link(board, rank, count);
    runtime::Ranks ranks(link);
    try {
      work(ranks);
    } catch (const runtime::Error& error) {
      failures[error.kind == runtime::ranks_differ ? count + rank : rank] = std::current_exception();
    } catch (...) {
      failures[rank] = std::current_exception();
    }
    ranks.conclude({});
  };
  {
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < count; ++rank) threads.emplace_back(be_rank, rank);
  }
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
}

}  // namespace nnm::testing

// Messages between the ranks of a run. There is one kind: every rank says something, and hears all the others. A rank
// that has failed can therefore answer whatever the others are waiting for, and nobody waits for ever.
#pragma once
#include <chrono>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "runtime/ranks/link.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {

/// Ranks that speak of different things have ceased to run the same statements.
enum class Topic : uint8_t { Start, Wiring, Spikes, State, Synapses, Files, Sweep, End };

/// The kind of error of a rank that stops only because of another. That one's error, if it has one, says why.
inline constexpr const char* ranks_differ = "ranks-differ";
Error differing_ranks();

class Ranks {
 public:
  using Message = std::span<const std::byte>;
  using Duration = std::chrono::steady_clock::duration;

  /// Part of one of several arrays.
  struct Piece {
    size_t array = 0, offset = 0, bytes = 0;
  };

  explicit Ranks(Link& link) : link_(link), rank_(link.rank()), messages_(link.count()) {}

  int rank() const { return rank_; }
  int count() const { return static_cast<int>(messages_.size()); }
  /// The first rank writes all output.
  bool is_first() const { return rank_ == 0; }
  /// How many bytes this rank has been sent.
  int64_t bytes_received() const { return bytes_received_; }

  /// Work may come between these two. The messages, one for each rank, last until the next are collected.
  void post(Topic topic, Message own);
  const std::vector<List<std::byte>>& collect();

  /// The values of all the ranks, one rank's after another's.
  template <class T>
  List<T> gather(Topic topic, std::span<const T> own) {
    post(topic, std::as_bytes(own));
    List<T> all;
    for (const List<std::byte>& message : collect()) {
      if (message.empty()) continue;
      all.resize(all.size() + message.size() / sizeof(T));
      std::memcpy(reinterpret_cast<std::byte*>(all.data() + all.size()) - message.size(), message.data(),
                  message.size());
    }
    return all;
  }
  template <class T>
  List<T> gather_one(Topic topic, const T& own) {
    return gather(topic, std::span(&own, 1));
  }
  void meet(Topic topic) { gather<std::byte>(topic, {}); }
  /// Copies each rank's own pieces of the arrays into the same places on all the others.
  void spread(Topic topic, std::span<const std::span<std::byte>> arrays, std::span<const Piece> own);

  /// The last words of all the ranks. It makes any that is still at work fail, and throws only if the link is lost.
  const std::vector<List<std::byte>>& conclude(Message own);

  /// Asked while this rank waits for the others. If it says so, the wait fails as interrupted, and the link is lost.
  std::function<bool(Duration waited)> gives_up;
  bool is_lost() const { return state_ == State::Lost; }

 private:
  enum class State : uint8_t { Idle, Posted, Lost };
  /// Each rank's first round begins with this.
  struct Head {
    uint64_t topic, bytes;
  };

  /// Gives whether all the ranks spoke of the same topic.
  bool try_collecting();
  void start_round(size_t offset, size_t bytes);
  void finish_round();

  Link& link_;
  int rank_;
  State state_ = State::Idle;
  Topic topic_ = Topic::Start;
  /// What a first round has room for. It follows the spikes, so that they seldom need a second.
  size_t first_room_ = 0;
  int64_t bytes_received_ = 0;
  List<std::byte> outgoing_, incoming_;
  std::vector<List<std::byte>> messages_;
};

}  // namespace nnm::runtime

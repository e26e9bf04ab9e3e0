#include "runtime/ranks/ranks.h"

#include <algorithm>
#include <thread>

namespace nnm::runtime {
namespace {

using namespace std::chrono_literals;

/// For all the ranks together. These bound the buffers, and keep within what MPI can count.
constexpr size_t most_in_round = size_t{8} << 20, most_in_first_round = size_t{1} << 20;

void append(List<std::byte>& message, const void* data, size_t bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  message.insert(message.end(), first, first + bytes);
}

}  // namespace

Error differing_ranks() {
  return {Error::Cause::Run,
          {},
          ranks_differ,
          "the ranks have ceased to run the same statements",
          "give them all the same data files and the same version of NNM"};
}

void Ranks::start_round(size_t offset, size_t bytes) {
  incoming_.resize(std::max(incoming_.size(), bytes * count()));
  bytes_received_ += static_cast<int64_t>(bytes) * (count() - 1);
  link_.start(&outgoing_[offset], bytes, incoming_.data());
}

/// Spins, then yields, then sleeps, as threads do: there may be more ranks than processors.
void Ranks::finish_round() {
  constexpr int spins_before_yielding = 16;
  for (int spin = 0; spin < spins_before_yielding; ++spin) {
    if (link_.is_done()) return;
  }
  for (const auto began = std::chrono::steady_clock::now(); !link_.is_done();) {
    const Duration waited = std::chrono::steady_clock::now() - began;
    if (gives_up && gives_up(waited))
      throw Error(Error::Cause::Interrupted, {}, "interrupted", "the simulation was interrupted");
    waited < 20ms ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
  }
}

void Ranks::post(Topic topic, Message own) {
  if (state_ != State::Idle) throw differing_ranks();
  const Head head{static_cast<uint64_t>(topic), own.size()};
  const size_t bytes = sizeof head + first_room_;
  outgoing_.clear();
  append(outgoing_, &head, sizeof head);
  append(outgoing_, own.data(), own.size());
  outgoing_.resize(std::max(outgoing_.size(), bytes));
  start_round(0, bytes);
  topic_ = topic;
  state_ = State::Posted;
}

bool Ranks::try_collecting() {
  // A failure between rounds would leave the others waiting for the next.
  state_ = State::Lost;
  finish_round();
  const size_t first_bytes = sizeof(Head) + first_room_;
  size_t longest = 0;
  for (int rank = 0; rank < count(); ++rank) {
    Head head{};
    std::memcpy(&head, &incoming_[rank * first_bytes], sizeof head);
    if (head.topic != static_cast<uint64_t>(topic_)) {
      state_ = State::Idle;
      return false;
    }
    messages_[rank].resize(head.bytes);
    std::copy_n(&incoming_[rank * first_bytes] + sizeof head, std::min(first_room_, head.bytes),
                messages_[rank].data());
    longest = std::max(longest, head.bytes);
  }

  outgoing_.resize(std::max(outgoing_.size(), sizeof(Head) + longest));
  for (size_t done = first_room_, bytes = 0; done < longest; done += bytes) {
    bytes = std::min(longest - done, most_in_round / count());
    start_round(sizeof(Head) + done, bytes);
    finish_round();
    for (int rank = 0; rank < count(); ++rank) {
      if (List<std::byte>& message = messages_[rank]; done < message.size())
        std::copy_n(&incoming_[rank * bytes], std::min(bytes, message.size() - done), &message[done]);
    }
  }
  if (topic_ == Topic::Spikes)
    first_room_ =
        std::min(std::max(longest + longest / 4, first_room_ - first_room_ / 64), most_in_first_round / count());
  state_ = State::Idle;
  return true;
}

const std::vector<List<std::byte>>& Ranks::collect() {
  if (!try_collecting()) throw differing_ranks();
  return messages_;
}

void Ranks::spread(Topic topic, std::span<const std::span<std::byte>> arrays, std::span<const Piece> own) {
  // A message is a byte that says whether more will follow, and then pieces, each with its contents.
  const size_t most_bytes = most_in_round / count();
  List<std::byte> message;
  size_t sent = 0;
  for (bool has_more = true; has_more;) {
    message.resize(1);
    while (!own.empty() && message.size() < most_bytes) {
      const Piece& whole = own.front();
      const Piece part{whole.array, whole.offset + sent, std::min(whole.bytes - sent, most_bytes - message.size())};
      append(message, &part, sizeof part);
      append(message, arrays[part.array].data() + part.offset, part.bytes);
      sent = (sent + part.bytes) % std::max<size_t>(whole.bytes, 1);
      if (sent == 0) own = own.subspan(1);
    }
    message[0] = std::byte{!own.empty()};
    post(topic, message);
    has_more = false;
    for (const List<std::byte>& heard : collect()) {
      has_more |= heard[0] != std::byte{0};
      if (&heard == &messages_[rank_]) continue;
      Piece part;
      for (size_t place = 1; place < heard.size(); place += sizeof part + part.bytes) {
        std::memcpy(static_cast<void*>(&part), &heard[place], sizeof part);
        if (part.array >= arrays.size() || part.offset + part.bytes > arrays[part.array].size())
          throw differing_ranks();
        std::copy_n(heard.data() + place + sizeof part, part.bytes, arrays[part.array].data() + part.offset);
      }
    }
  }
}

const std::vector<List<std::byte>>& Ranks::conclude(Message own) {
  if (state_ == State::Posted) try_collecting();
  do {
    post(Topic::End, own);
  } while (!try_collecting());
  return messages_;
}

}  // namespace nnm::runtime

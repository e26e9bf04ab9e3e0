// Counter-based random numbers: a draw depends on what it is for, and not on which thread makes it or when.
#pragma once
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace nnm::runtime {

struct RandomKey {
  uint64_t seed = 0, stream = 0;
};

/// Keeps apart the draws that one stream makes for one element.
enum class Purpose : uint8_t { Synapses, Shares, Survey, Counts, FinerCounts, Order };

/// 256 random bits. Seven rounds of Philox4x64 pass BigCrush (Salmon et al. 2011).
[[gnu::always_inline]] inline std::array<uint64_t, 4> random_block(RandomKey key, Purpose purpose, uint64_t element,
                                                                   uint64_t step, uint64_t block) {
  using Wide = unsigned __int128;
  std::array<uint64_t, 4> words{element, step, block, static_cast<uint64_t>(purpose)};
#pragma GCC unroll 7
  for (int round = 0; round < 7; ++round) {
    const Wide first = Wide{0xD2E7470EE14C6C93} * words[0], second = Wide{0xCA5A826395121157} * words[2];
    words = {static_cast<uint64_t>(second >> 64) ^ words[1] ^ key.seed, static_cast<uint64_t>(second),
             static_cast<uint64_t>(first >> 64) ^ words[3] ^ key.stream, static_cast<uint64_t>(first)};
    key = {key.seed + 0x9E3779B97F4A7C15, key.stream + 0xBB67AE8584CAA73B};
  }
  return words;
}

/// The endless draws of one element, as an engine for Boost's distributions.
class RandomStream {
 public:
  using result_type = uint32_t;

  RandomStream(RandomKey key, Purpose purpose, uint64_t element, uint64_t step = 0)
      : key_(key), purpose_(purpose), element_(element), step_(step) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT32_MAX; }

  result_type operator()() {
    if (next_ == words_.size()) refill();
    return words_[next_++];
  }

  /// The same as a call for each word, but the blocks' long chains of products overlap.
  [[gnu::always_inline]] void fill(std::span<result_type> words) {
    size_t done = 0;
    for (; done < words.size() && next_ < words_.size(); ++done) words[done] = words_[next_++];
    for (; done + words_.size() <= words.size(); done += words_.size()) {
      const std::array<uint64_t, 4> block = random_block(key_, purpose_, element_, step_, block_++);
#pragma GCC unroll 8
      for (size_t word = 0; word < words_.size(); ++word)
        words[done + word] = static_cast<result_type>(block[word / 2] >> word % 2 * 32);
    }
    for (; done < words.size(); ++done) words[done] = (*this)();
  }

 private:
  using Words = std::array<uint32_t, 8>;

  void refill() {
    words_ = std::bit_cast<Words>(random_block(key_, purpose_, element_, step_, block_++));
    next_ = 0;
  }

  RandomKey key_;
  Purpose purpose_;
  uint64_t element_, step_, block_ = 0;
  Words words_{};
  size_t next_ = words_.size();
};

}  // namespace nnm::runtime

#pragma once
#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>
#include <unordered_map>
#include <vector>

namespace nnm::lower {

using MemoKey = boost::container::small_vector<uint32_t, 6>;

/// Remembers results for as long as the kernel's block that made them is open.
template <class Result>
class Memo {
 public:
  const Result* find(const MemoKey& key) const {
    const auto found = results_.find(key);
    return found == results_.end() ? nullptr : &found->second;
  }
  const Result& add(const MemoKey& key, Result result) {
    if (!blocks_.empty()) blocks_.back().push_back(key);
    return results_.insert_or_assign(key, std::move(result)).first->second;
  }
  void open_block() { blocks_.emplace_back(); }
  void close_block() {
    for (const MemoKey& key : blocks_.back()) results_.erase(key);
    blocks_.pop_back();
  }
  void clear() { results_ = {}; }

 private:
  struct Hash {
    size_t operator()(const MemoKey& key) const { return boost::hash_range(key.begin(), key.end()); }
  };
  std::unordered_map<MemoKey, Result, Hash> results_;
  std::vector<std::vector<MemoKey>> blocks_;
};

}  // namespace nnm::lower

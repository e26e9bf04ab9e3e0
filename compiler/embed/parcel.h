// Values as bytes, for another copy of the same program. One `carry` says what a type holds, for both directions.
// Those for other types belong in this namespace.
#pragma once
#include <cstring>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace nnm::embed {

class Parcel {
 public:
  /// Empty, to be packed.
  Parcel() = default;
  /// To be unpacked, in the same order.
  explicit Parcel(std::span<const std::byte> bytes) : unread_(bytes), is_packing_(false) {}

  bool is_packing() const { return is_packing_; }
  std::span<const std::byte> bytes() const { return packed_; }

  template <class... Values>
  Parcel& operator()(Values&... values) {
    (carry(*this, values), ...);
    return *this;
  }

  void carry_bytes(std::span<std::byte> own) {
    if (is_packing_) return void(packed_.insert(packed_.end(), own.begin(), own.end()));
    if (unread_.size() < own.size()) throw std::logic_error("a parcel is cut short");
    std::memcpy(own.data(), unread_.data(), own.size());
    unread_ = unread_.subspan(own.size());
  }

  template <class Sequence>
  void carry_all(Sequence& sequence, const typename Sequence::value_type& blank = {}) {
    size_t size = sequence.size();
    (*this)(size);
    sequence.resize(size, blank);
    for (auto& element : sequence) (*this)(element);
  }

 private:
  std::vector<std::byte> packed_;
  std::span<const std::byte> unread_;
  bool is_packing_ = true;
};

template <class Number>
  requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
void carry(Parcel& parcel, Number& number) {
  parcel.carry_bytes(std::as_writable_bytes(std::span(&number, 1)));
}

inline void carry(Parcel& parcel, std::string& text) {
  size_t size = text.size();
  parcel(size);
  text.resize(size);
  parcel.carry_bytes(std::as_writable_bytes(std::span(text)));
}

template <class Element>
void carry(Parcel& parcel, std::vector<Element>& list) {
  parcel.carry_all(list);
}

template <class First, class Second>
void carry(Parcel& parcel, std::pair<First, Second>& pair) {
  parcel(pair.first, pair.second);
}

template <class Key, class Value>
void carry(Parcel& parcel, std::map<Key, Value>& map) {
  std::vector<std::pair<Key, Value>> entries(map.begin(), map.end());
  parcel(entries);
  map = {entries.begin(), entries.end()};
}

}  // namespace nnm::embed

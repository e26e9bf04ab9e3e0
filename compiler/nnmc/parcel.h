// Results as bytes, for another rank of the same program. One `carry` says what a type holds, for both directions.
#pragma once
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cstring>
#include <span>

#include "compiler/nnmc/sweep_results.h"

namespace nnm::cli {

class Parcel {
 public:
  /// Empty, to be packed.
  Parcel() = default;
  /// To be unpacked, in the same order.
  explicit Parcel(std::span<const std::byte> bytes) : unread_(bytes), is_packing_(false) {}

  std::span<const std::byte> bytes() const { return packed_; }

  template <class... Values>
  Parcel& operator()(Values&... values) {
    (carry(values), ...);
    return *this;
  }

 private:
  template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  void carry(Number& number) {
    const auto own = std::as_writable_bytes(std::span(&number, 1));
    if (is_packing_) return void(packed_.insert(packed_.end(), own.begin(), own.end()));
    if (unread_.size() < own.size()) throw std::logic_error("a message from another rank is cut short");
    std::memcpy(own.data(), unread_.data(), own.size());
    unread_ = unread_.subspan(own.size());
  }

  template <class Sequence>
  void carry_all(Sequence& sequence, const typename Sequence::value_type& blank = {}) {
    size_t size = sequence.size();
    carry(size);
    sequence.resize(size, blank);
    for (auto& element : sequence) carry(element);
  }
  template <class Element>
  void carry(std::vector<Element>& list) {
    carry_all(list);
  }
  template <class First, class Second>
  void carry(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  void carry(std::string& text) { carry_all(text); }
  void carry(std::vector<Result>& all) { carry_all(all, Result({.name = "", .unit = "", .text = ""})); }

  void carry(Result& it) { (*this)(it.values, it.shape, it.name, it.unit, it.text, it.type, it.integers); }
  void carry(Error::Diagnostic& it) {
    (*this)(it.kind, it.message, it.help, it.file, it.line, it.column, it.text, it.coloured_text);
  }
  void carry(boost::json::object& it) {
    std::string text = is_packing_ ? boost::json::serialize(it) : "";
    carry(text);
    if (!is_packing_) it = boost::json::parse(text).as_object();
  }
  void carry(Verdict& it) { (*this)(it.status, it.errors); }
  void carry(Summary& it) {
    auto& [seed, dt, time, has_time_unit, neurons, synapses, spikes, memory, is_compiled, build_seconds,
           simulate_seconds, parameters, reports, files] = it;
    (*this)(seed, dt, time, has_time_unit, neurons, synapses, spikes, memory, is_compiled, build_seconds,
            simulate_seconds, parameters, reports, files);
  }
  void carry(Point& it) {
    bool has_summary = it.summary.has_value();
    (*this)(it.number, it.verdict, it.outline, has_summary);
    if (has_summary) carry(it.summary ? *it.summary : it.summary.emplace());
  }

  std::vector<std::byte> packed_;
  std::span<const std::byte> unread_;
  bool is_packing_ = true;
};

}  // namespace nnm::cli

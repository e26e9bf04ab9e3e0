// Results as they go from one rank to another.
#pragma once
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "compiler/embed/parcel.h"
#include "compiler/nnmc/sweep_results.h"

namespace nnm::embed {

inline void carry(Parcel& parcel, Result& it) {
  parcel(it.values, it.shape, it.name, it.unit, it.text, it.type, it.integers);
}

inline void carry(Parcel& parcel, std::vector<Result>& all) {
  parcel.carry_all(all, Result({.name = "", .unit = "", .text = ""}));
}

inline void carry(Parcel& parcel, Error::Diagnostic& it) {
  parcel(it.kind, it.message, it.help, it.file, it.line, it.column, it.text, it.coloured_text);
}

inline void carry(Parcel& parcel, boost::json::object& it) {
  std::string text = parcel.is_packing() ? boost::json::serialize(it) : "";
  parcel(text);
  if (!parcel.is_packing()) it = boost::json::parse(text).as_object();
}

inline void carry(Parcel& parcel, cli::Verdict& it) { parcel(it.status, it.errors); }

inline void carry(Parcel& parcel, Summary& it) {
  auto& [seed, dt, time, has_time_unit, neurons, synapses, spikes, memory, is_compiled, build_seconds, simulate_seconds,
         parameters, reports, files] = it;
  parcel(seed, dt, time, has_time_unit, neurons, synapses, spikes, memory, is_compiled, build_seconds, simulate_seconds,
         parameters, reports, files);
}

inline void carry(Parcel& parcel, cli::Point& it) {
  bool has_summary = it.summary.has_value();
  parcel(it.number, it.verdict, it.outline, has_summary);
  if (has_summary) parcel(it.summary ? *it.summary : it.summary.emplace());
}

}  // namespace nnm::embed

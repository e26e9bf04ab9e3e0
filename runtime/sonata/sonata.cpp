#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "runtime/sonata/parts.h"

namespace nnm::runtime::sonata {

bool is_hdf5(const std::filesystem::path& path) { return formats::InputFile(path).starts_with("\x89HDF"); }

std::string name_of(Subject subject) {
  return subject == Subject::Nodes ? "nodes" : subject == Subject::Edges ? "edges" : "spikes";
}

std::string choose_population(const Source& source, const std::vector<std::string>& names) {
  if (source.population.empty() && names.size() == 1) return names.front();
  if (std::ranges::count(names, source.population) > 0) return source.population;
  const formats::InputFile file(source.file);
  if (names.empty()) file.refuse(fmt::format("there are no {}", name_of(source.subject)));
  const std::string choices = fmt::format("give `population =` one of \"{}\"", fmt::join(names, "\", \""));
  if (source.population.empty())
    file.refuse(fmt::format("there are {} populations of {}", names.size(), name_of(source.subject)), choices);
  file.refuse(fmt::format("there is no population of {} called `{}`", name_of(source.subject), source.population),
              choices);
}

std::vector<double> read_ids(const hdf5::Object& dataset, std::optional<int64_t> length) {
  const std::vector<int64_t> shape = dataset.shape();
  if (shape.size() != 1) dataset.refuse("this should have one axis");
  if (length && shape[0] != *length)
    dataset.refuse(fmt::format("there are {} values, but there should be {}", shape[0], *length));
  std::vector<double> ids = dataset.numbers();
  const auto bad =
      std::ranges::find_if_not(ids, [](double id) { return id >= 0 && id < 0x1p53 && id == std::floor(id); });
  if (bad != ids.end())
    dataset.refuse(fmt::format("row {} has {}, which is not a whole number from 0 to 2^53", bad - ids.begin(), *bad));
  return ids;
}

Contents survey(const Source& source) {
  if (source.subject == Subject::Spikes) return survey_spikes(source);
  return survey_elements(is_hdf5(source.file) ? source : find_in_circuit(source));
}

std::string request_column(const Source& source, const std::string& column) {
  std::ostringstream text;
  text << name_of(source.subject) << ' ' << source.file << ' ' << std::quoted(source.population) << ' ' << source.types
       << ' ' << source.parameters << ' ' << std::quoted(column);
  return text.str();
}

std::string with_comparison(const std::string& request, const std::string& text) {
  return (std::ostringstream() << request << ' ' << std::quoted(text)).str();
}

LoadedArray load(const std::string& request_text) {
  std::istringstream text(request_text);
  Request request;
  Source& source = request.source;
  std::string subject, equal_to;
  text >> subject >> source.file >> std::quoted(source.population) >> source.types >> source.parameters >>
      std::quoted(request.column);
  if (text >> std::quoted(equal_to)) request.equal_to = equal_to;
  for (const Subject each : {Subject::Nodes, Subject::Edges, Subject::Spikes})
    if (name_of(each) == subject) source.subject = each;
  return source.subject == Subject::Spikes ? load_spikes(request) : load_elements(request);
}

}  // namespace nnm::runtime::sonata

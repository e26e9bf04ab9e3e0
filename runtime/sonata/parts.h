// What the readers of SONATA's files share.
#pragma once
#include <functional>
#include <map>

#include "runtime/formats/input_file.h"
#include "runtime/sonata/hdf5.h"
#include "runtime/sonata/sonata.h"

namespace nnm::runtime::sonata {

using Fields = std::map<std::string, std::string>;

/// Visits the rows below a header, which must have the column `key`.
void read_table(formats::InputFile& file, const std::string& key,
                const std::function<void(int64_t line, const Fields& fields)>& visit);
std::optional<double> to_number(std::string_view text);
/// The number in a row's column, which must be whole if it is an id.
double read_field(const formats::InputFile& file, int64_t line, const Fields& fields, const std::string& name,
                  bool is_id);
/// By id, with the values from each type's JSON file.
std::map<double, Fields> read_types(const Source& source, const std::string& key);

/// The numbers and texts at the top of a JSON file.
Fields read_parameters(const std::filesystem::path& path);
/// The files that a circuit's configuration gives for the population.
Source find_in_circuit(const Source& source);

bool is_hdf5(const std::filesystem::path& path);
/// `nodes`, `edges` or `spikes`.
std::string name_of(Subject subject);
/// The population that the source asks for, or else the only one.
std::string choose_population(const Source& source, const std::vector<std::string>& names);
/// A vector of whole numbers that are not negative, and of this length if one is given.
std::vector<double> read_ids(const hdf5::Object& dataset, std::optional<int64_t> length = {});

/// A column's numbers, or 1 where its text is `equal_to` and 0 elsewhere.
struct Request {
  Source source;
  std::string column;
  std::optional<std::string> equal_to;
};

Contents survey_elements(Source source);
LoadedArray load_elements(const Request& request);
Contents survey_spikes(const Source& source);
LoadedArray load_spikes(const Request& request);

}  // namespace nnm::runtime::sonata

// SONATA's tables of text. They should be separated by spaces, but a spreadsheet saves them otherwise.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "runtime/formats/csv_numbers.h"
#include "runtime/formats/csv_rows.h"
#include "runtime/sonata/parts.h"

namespace nnm::runtime::sonata {
namespace {

using formats::Rows;

Rows find_header(const formats::InputFile& file, std::string_view text, const std::string& key) {
  for (const char separator : {';', ',', '\t', ' '}) {
    Rows row(text, separator);
    if (row.advance() && std::ranges::count(row.cells(), key) > 0) return row;
  }
  file.refuse(fmt::format("the first row should name the columns, and `{}` among them", key));
}

}  // namespace

void read_table(formats::InputFile& file, const std::string& key,
                const std::function<void(int64_t, const Fields&)>& visit) {
  const std::string text = read_text(file, "this is neither an HDF5 file nor a table of text");
  Rows row = find_header(file, text, key);
  const std::vector<std::string> names(row.cells().begin(), row.cells().begin() + static_cast<int64_t>(row.width()));
  Fields fields;
  for (const std::string& name : names)
    if (!name.empty() && !fields.emplace(name, "").second)
      file.refuse(row.line(), fmt::format("two columns are called {}", formats::show_text(name)));
  while (row.advance()) {
    if (row.width() > names.size() || row.cells().size() < names.size())
      file.refuse(row.line(), fmt::format("there are {} values, but {} columns", row.width(), names.size()),
                  "put quotes around a value that has spaces, and write NULL for one that is missing");
    for (size_t column = 0; column < names.size(); ++column)
      if (!names[column].empty())
        fields[names[column]] = boost::replace_all_copy(std::string(row.cells()[column]), "\"\"", "\"");
    visit(row.line(), fields);
  }
}

std::optional<double> to_number(std::string_view text) {
  if (text.empty() || text == "NONE" || formats::marks_missing(text)) return NAN;
  if (text.starts_with('+')) text.remove_prefix(1);
  return formats::parse_plain(text);
}

double read_field(const formats::InputFile& file, int64_t line, const Fields& fields, const std::string& name,
                  bool is_id) {
  const auto field = fields.find(name);
  if (field == fields.end()) file.refuse(fmt::format("there is no column `{}`", name));
  const double number = to_number(field->second).value_or(NAN);
  if (!std::isfinite(number) || (is_id && (number < 0 || number >= 0x1p53 || number != std::floor(number))))
    file.refuse(line, fmt::format("`{}` is {}, which is not {}", name, formats::show_text(field->second),
                                  is_id ? "a whole number from 0 to 2^53" : "a number"));
  return number;
}

std::map<double, Fields> read_types(const Source& source, const std::string& key) {
  std::map<double, Fields> types;
  if (source.types.empty()) return types;
  formats::InputFile file(source.types);
  read_table(file, key, [&](int64_t line, Fields fields) {
    const auto text = [&](const char* name) { return fields.contains(name) ? fields[name] : ""; };
    if (fields.contains("population") && text("population") != source.population) return;
    const double id = read_field(file, line, fields, key, true);
    // Cells with compartments keep their files in another folder, and in a form of their own.
    if (!source.parameters.empty() && text("dynamics_params").ends_with(".json") && text("model_type") != "biophysical")
      fields.merge(read_parameters(source.parameters / text("dynamics_params")));
    if (!types.emplace(id, std::move(fields)).second) file.refuse(line, fmt::format("type {} is listed twice", id));
  });
  return types;
}

}  // namespace nnm::runtime::sonata

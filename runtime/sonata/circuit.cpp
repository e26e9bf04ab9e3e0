// SONATA's JSON files.
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/value.hpp>

#include "runtime/formats/json_file.h"
#include "runtime/sonata/parts.h"

namespace nnm::runtime::sonata {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr int deepest = 16;

class Configuration {
 public:
  explicit Configuration(const fs::path& path)
      : file_(path), folder_(path.parent_path()), root_(read_json(file_, "this is neither an HDF5 file nor JSON")) {}

  const formats::InputFile& file() const { return file_; }

  const json::value* find(const std::string& pointer) const {
    json::error_code absent;
    return root_.find_pointer(pointer, absent);
  }

  /// Empty if there is none.
  fs::path path_at(const std::string& pointer) const {
    const json::value* value = find(pointer);
    if (value == nullptr || value->is_null()) return {};
    if (!value->is_string()) file_.refuse(fmt::format("`{}` should be a path, in quotes", pointer));
    std::string text = value->get_string().c_str();
    for (int count = 0; expand_first(text); ++count)
      if (count == deepest * deepest) file_.refuse(fmt::format("the variables in `{}` refer to themselves", pointer));
    std::ranges::replace(text, '\\', '/');
    return text.empty() ? fs::path() : (folder_ / text).lexically_normal();
  }

 private:
  /// Replaces the first `$NAME` or `${NAME}`, if there is one.
  bool expand_first(std::string& text) const {
    const size_t sign = text.find('$');
    if (sign == std::string::npos) return false;
    const bool has_braces = text[sign + 1] == '{';
    size_t end = sign + 1 + has_braces;
    while (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_') ++end;
    const std::string name = text.substr(sign + 1 + has_braces, end - sign - 1 - has_braces);
    const json::value* value = find("/manifest/$" + name);
    if (value == nullptr) value = find("/manifest/" + name);
    const bool is_listed = value != nullptr && value->is_string();
    if (!is_listed && name != "configdir") file_.refuse(fmt::format("`${}` is not in the manifest", name));
    text.replace(sign, end - sign + has_braces, is_listed ? value->get_string().c_str() : ".");
    return true;
  }

  formats::InputFile file_;
  fs::path folder_;
  json::value root_;
};

Source find_in(const Source& wanted, const fs::path& path, int depth) {
  const Configuration circuit(path);
  const std::string subject = name_of(wanted.subject), one = subject.substr(0, subject.size() - 1);
  // The configuration of a simulation names that of its circuit.
  if (circuit.find("/networks") == nullptr && circuit.find("/network") != nullptr) {
    if (depth == deepest) circuit.file().refuse("`network` leads back to this file");
    return find_in(wanted, circuit.path_at("/network"), depth + 1);
  }
  const json::value* list = circuit.find("/networks/" + subject);
  if (list == nullptr || !list->is_array())
    circuit.file().refuse(fmt::format("there is no list `{}` under `networks`", subject));
  const fs::path parameters = circuit.path_at(wanted.subject == Subject::Nodes ? "/components/point_neuron_models_dir"
                                                                               : "/components/synaptic_models_dir");
  std::map<std::string, Source> sources;
  std::vector<std::string> names;
  for (size_t index = 0; index < list->get_array().size(); ++index) {
    const std::string entry = fmt::format("/networks/{}/{}/", subject, index);
    if (const json::value* enabled = circuit.find(entry + "enabled"); enabled != nullptr && *enabled == false) continue;
    const fs::path file = circuit.path_at(entry + subject + "_file");
    if (file.empty()) circuit.file().refuse(fmt::format("`{}` has no `{}_file`", entry, subject));
    const fs::path types = wanted.types.empty() ? circuit.path_at(entry + one + "_types_file") : wanted.types;
    for (const std::string& name : hdf5::open(file)->get(subject)->names()) {
      const Source source{wanted.subject, file, name, types,
                          wanted.parameters.empty() ? parameters : wanted.parameters};
      if (!sources.emplace(name, source).second && (wanted.population.empty() || name == wanted.population))
        circuit.file().refuse(fmt::format("two files have {} called `{}`", subject, name), "load each by its own path");
      names.push_back(name);
    }
  }
  return sources.at(choose_population(wanted, names));
}

}  // namespace

Source find_in_circuit(const Source& source) { return find_in(source, source.file, 0); }

Fields read_parameters(const fs::path& path) {
  formats::InputFile file(path);
  Fields fields;
  for (const auto& member : read_json(file)) {
    const json::value& value = member.value();
    if (value.is_number()) fields[member.key()] = fmt::to_string(value.to_number<double>());
    if (value.is_bool()) fields[member.key()] = value.get_bool() ? "1" : "0";
    if (value.is_string()) fields[member.key()] = value.get_string().c_str();
  }
  return fields;
}

}  // namespace nnm::runtime::sonata

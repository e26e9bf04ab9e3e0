// Nodes and edges. An attribute comes from an element's group in the HDF5 file, or else from its type.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/sonata/parts.h"
#include "runtime/support/host.h"

namespace nnm::runtime::sonata {
namespace {

using hdf5::Handle;
using Kind = hdf5::Object::Kind;

/// An attribute of one group.
struct Stored {
  Handle values;
  Handle library;  ///< If there is one, the values are places in this list of texts.

  bool is_text() const { return library || values->kind() == Kind::Texts; }
};

class Elements {
 public:
  explicit Elements(Source given) : source_(std::move(given)), prefix_(is_of_nodes() ? "node" : "edge") {
    const Handle all = hdf5::open(source_.file)->get(name_of(source_.subject));
    source_.population = choose_population(source_, all->names());
    population_ = all->get(source_.population);
    const Handle any = population_->get(is_of_nodes() ? "node_type_id" : "source_node_id");
    if (any->shape().size() != 1) any->refuse("this should have one axis");
    size_ = any->shape()[0];
    types_ = read_types(source_, prefix_ + "_type_id");
    for (const std::string& name : population_->names())
      if (const auto id = to_number(name); id && !std::isnan(*id))
        list_attributes(*population_->get(name), groups_[*id]);
  }

  Contents contents() const {
    std::map<std::string, Column> columns;
    for (const auto& [id, fields] : types_)
      for (const auto& [name, text] : fields)
        if (Column& column = columns[name]; !to_number(text)) column.kind = Column::Kind::Text;
    for (const auto& [id, attributes] : groups_)
      for (const auto& [name, stored] : attributes) {
        if (stored.is_text()) columns[name].kind = Column::Kind::Text;
        columns[name].rank = static_cast<int>(stored.values->shape().size());
      }
    for (const auto& [name, dataset] : id_columns()) columns[name] = {.kind = Column::Kind::Whole};
    Contents contents{source_, size_};
    for (const auto& [name, column] : columns) contents.columns.push_back({name, column.kind, column.rank});
    return contents;
  }

  LoadedArray load(const Request& request) const {
    const Fields ids = id_columns();
    LoadedArray array = ids.contains(request.column) ? LoadedArray{{size_}, ids_or_rows(ids.at(request.column))}
                                                     : attribute(request.column, request.equal_to);
    if (is_of_nodes()) order_by_id(array);
    return array;
  }

 private:
  bool is_of_nodes() const { return source_.subject == Subject::Nodes; }

  /// The datasets by their names in a model.
  Fields id_columns() const {
    if (is_of_nodes()) return {{"node_id", "node_id"}, {"node_type_id", "node_type_id"}};
    Fields columns{{"pre", "source_node_id"}, {"post", "target_node_id"}};
    if (population_->find("edge_type_id")) columns["edge_type_id"] = "edge_type_id";
    return columns;
  }

  static void list_attributes(const hdf5::Object& group, std::map<std::string, Stored>& attributes) {
    const Handle libraries = group.find("@library"), parameters = group.find("dynamics_params");
    const auto add_from = [&](const hdf5::Object& holder) {
      for (const std::string& name : holder.names()) {
        const Handle member = holder.get(name);
        if (member->kind() != Kind::Numbers && member->kind() != Kind::Texts) continue;
        if (const size_t rank = member->shape().size(); rank == 1 || (rank == 2 && member->kind() == Kind::Numbers))
          attributes.emplace(name, Stored{member, libraries ? libraries->find(name) : nullptr});
      }
    };
    add_from(group);
    if (parameters && parameters->kind() == Kind::Group) add_from(*parameters);
  }

  /// An element's id, and its place in its group, are its row unless the file says otherwise.
  std::vector<double> ids_or_rows(const std::string& name) const {
    const bool is_optional = name == "node_id" || name.ends_with("_group_index");
    if (!is_optional || population_->find(name)) return read_ids(*population_->get(name), size_);
    std::vector<double> rows = filled(1, 0);
    std::iota(rows.begin(), rows.end(), 0.0);
    return rows;
  }

  std::vector<double> filled(int64_t width, double value) const {
    require_memory(static_cast<double>(size_) * static_cast<double>(width) * sizeof(double),
                   fmt::format("reading `{}`", source_.file.string()), Error::Cause::Model);
    return std::vector<double>(size_ * width, value);
  }

  LoadedArray attribute(const std::string& name, const std::optional<std::string>& equal_to) const {
    std::optional<std::vector<int64_t>> shape;
    std::map<double, std::vector<double>> by_group;
    for (const auto& [id, attributes] : groups_) {
      const auto found = attributes.find(name);
      if (found == attributes.end()) continue;
      const Stored& stored = found->second;
      std::vector<int64_t> own = stored.values->shape();
      own[0] = size_;
      if (own != shape.value_or(own)) stored.values->refuse("another group has this attribute in another shape");
      shape = own;
      by_group[id] = equal_to ? compare(stored, *equal_to) : stored.values->numbers();
    }
    LoadedArray array{shape.value_or(std::vector{size_})};
    const int64_t width = array.shape.size() == 2 ? array.shape[1] : 1;
    array.values = filled(width, equal_to ? 0 : NAN);
    if (width == 1) take_from_types(name, equal_to, array.values);
    if (!by_group.empty()) take_from_groups(name, by_group, width, array.values);
    return array;
  }

  static std::vector<double> compare(const Stored& stored, const std::string& wanted) {
    std::vector<double> matches;
    if (!stored.is_text()) return std::vector<double>(stored.values->numbers().size());
    for (const std::string& text : (stored.library ? stored.library : stored.values)->texts())
      matches.push_back(text == wanted ? 1 : 0);
    if (!stored.library) return matches;
    std::vector<double> places = read_ids(*stored.values);
    for (double& place : places) {
      if (place >= static_cast<double>(matches.size()))
        stored.values->refuse(fmt::format("{} is not a place among the {} texts of `@library`", place, matches.size()));
      place = matches[static_cast<size_t>(place)];
    }
    return places;
  }

  void take_from_types(const std::string& name, const std::optional<std::string>& equal_to,
                       std::vector<double>& values) const {
    if (std::ranges::none_of(types_, [&](const auto& type) { return type.second.contains(name); })) return;
    std::map<double, double> by_type;
    for (const auto& [id, fields] : types_) {
      const std::string text = fields.contains(name) ? fields.at(name) : "";
      by_type[id] = equal_to ? text == *equal_to : to_number(text).value_or(NAN);
    }
    const std::vector<double> types = ids_or_rows(prefix_ + "_type_id");
    for (int64_t row = 0; row < size_; ++row) {
      const auto found = by_type.find(types[row]);
      if (found == by_type.end())
        population_->refuse(
            fmt::format("row {} has type {}, which `{}` does not list", row, types[row], source_.types.string()));
      values[row] = found->second;
    }
  }

  void take_from_groups(const std::string& name, const std::map<double, std::vector<double>>& by_group, int64_t width,
                        std::vector<double>& values) const {
    const Handle group_ids = population_->find(prefix_ + "_group_id");
    const std::vector<double> groups = group_ids ? read_ids(*group_ids, size_) : filled(1, 0);
    const std::vector<double> places = ids_or_rows(prefix_ + "_group_index");
    for (int64_t row = 0; row < size_ && width > 0; ++row) {
      const auto group = by_group.find(groups[row]);
      if (group == by_group.end() && groups_.contains(groups[row])) continue;
      if (group == by_group.end())
        population_->refuse(fmt::format("row {} is in group {}, which does not exist", row, groups[row]));
      const auto place = static_cast<int64_t>(places[row]), length = std::ssize(group->second) / width;
      if (place >= length)
        population_->refuse(fmt::format("row {} is at place {} of group {}, whose `{}` has only {} values", row, place,
                                        groups[row], name, length));
      std::copy_n(&group->second[place * width], width, &values[row * width]);
    }
  }

  /// So that a node's id, which edges and spikes use, is its neuron's index.
  void order_by_id(LoadedArray& array) const {
    const std::vector<double> ids = ids_or_rows("node_id"), unordered = array.values;
    const int64_t width = size_ > 0 ? std::ssize(unordered) / size_ : 0;
    std::vector<bool> is_seen(size_);
    for (int64_t row = 0; row < size_; ++row) {
      const auto id = static_cast<int64_t>(ids[row]);
      if (id >= size_ || is_seen[id])
        population_->refuse(
            fmt::format("row {} has the id {}, but each of 0 to {} must be used once", row, id, size_ - 1),
            "number the nodes of each population from 0");
      is_seen[id] = true;
      std::copy_n(unordered.begin() + row * width, width, array.values.begin() + id * width);
    }
  }

  Source source_;
  std::string prefix_;
  Handle population_;
  int64_t size_ = 0;
  std::map<double, Fields> types_;
  std::map<double, std::map<std::string, Stored>> groups_;
};

}  // namespace

Contents survey_elements(Source source) { return Elements(std::move(source)).contents(); }

LoadedArray load_elements(const Request& request) { return Elements(request.source).load(request); }

}  // namespace nnm::runtime::sonata

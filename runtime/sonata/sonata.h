// Reading SONATA's nodes, edges and spikes, a column at a time. Failures are thrown as by `read_array`.
#pragma once
#include "runtime/formats/read_array.h"

namespace nnm::runtime::sonata {

enum class Subject : uint8_t { Nodes, Edges, Spikes };

/// One population in one file. All but the file may be empty.
struct Source {
  Subject subject = Subject::Nodes;
  std::filesystem::path file;
  std::string population;
  std::filesystem::path types;       ///< The table of node or edge types.
  std::filesystem::path parameters;  ///< The folder of the JSON files that the table names.
};

struct Column {
  enum class Kind : uint8_t { Real, Whole, Seconds, Text };
  std::string name;
  Kind kind = Kind::Real;
  int rank = 1;
};

struct Contents {
  Source source;  ///< With what a circuit's configuration has added.
  int64_t size = 0;
  std::vector<Column> columns;
};

/// The file of nodes or edges may be a circuit's configuration. This reads none of their values.
Contents survey(const Source& source);

/// A request is text, so that it can reach the runtime as the subject of a computation.
std::string request_column(const Source& source, const std::string& column);
/// Asks of a column of text for 1 where it has this text, and 0 elsewhere.
std::string with_comparison(const std::string& request, const std::string& text);
LoadedArray load(const std::string& request);

}  // namespace nnm::runtime::sonata

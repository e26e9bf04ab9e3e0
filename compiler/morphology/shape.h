// A cell's shape, before it is cut into segments. Lengths are in metres.
#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace nnm::morphology {

/// A point on a branch, as a fraction of the way from its start to its far end.
struct Point {
  size_t branch = 0;
  double fraction = 1;
};

/// The types of an SWC file. Any but the first four is `Other`, as is a branch that a model declares.
enum class Region : uint8_t { Soma, Axon, Basal, Apical, Other };

/// A run of truncated cones with no fork in it, or a sphere.
struct Branch {
  struct Ring {
    double position = 0;  ///< Along the branch: 0 for the first, and never less than the one before.
    double radius = 0;
  };

  std::optional<Point> origin;  ///< Where it starts, on an earlier branch. Absent for the first only.
  Region region = Region::Other;
  std::vector<Ring> rings;  ///< A sphere has one. It is one segment, with no resistance or distance inside it.
  int64_t segments = 1;     ///< How many of equal length it is cut into.

  bool is_sphere() const { return rings.size() == 1; }
  double length() const { return rings.back().position; }
};

struct Shape {
  std::vector<Branch> branches;      ///< Those of one region of an SWC file stand together where they can.
  std::map<int64_t, Point> samples;  ///< By their ids in an SWC file.
};

/// The soma, if there is one, comes first, and its branches are to stay one segment each. Throws `runtime::Error`, with
/// the file's name and the line.
Shape read_swc(const std::filesystem::path& path);

}  // namespace nnm::morphology

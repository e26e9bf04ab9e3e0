#pragma once
#include <cstddef>

namespace nnm::runtime {

/// All that the runtime needs of MPI, or of whatever else joins the processes of a run.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  virtual int rank() const = 0;
  virtual int count() const = 0;
  /// Begins to fill `all` with as many bytes from each rank, in order. Both buffers must last until it is done.
  virtual void start(const std::byte* own, size_t bytes, std::byte* all) = 0;
  virtual bool is_done() = 0;

  /// Every rank calls this last.
  virtual void close() {}
  /// Instead ends all the ranks, whatever they are doing.
  virtual void abort(int /*status*/) {}
};

/// The function that a module exports. Its name changes whenever the class does.
inline constexpr const char* link_opener = "nnm_open_link_1";
using LinkOpener = Link* (*)();

}  // namespace nnm::runtime

// The only code that knows MPI. `nnmc` loads it when a launcher has started it, so no other run needs the library.
#include "runtime/ranks/link.h"

#include <mpi.h>

namespace {

/// MPI's default is to end the job at any error of its own, so there are no results to check.
class MpiLink final : public nnm::runtime::Link {
 public:
  MpiLink() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
  }

  int rank() const override { return rank_; }
  int count() const override { return count_; }

  void start(const std::byte* own, size_t bytes, std::byte* all) override {
    const auto size = static_cast<int>(bytes);
    MPI_Iallgather(own, size, MPI_BYTE, all, size, MPI_BYTE, MPI_COMM_WORLD, &request_);
  }

  bool is_done() override {
    int is_done = 0;
    MPI_Test(&request_, &is_done, MPI_STATUS_IGNORE);
    return is_done != 0;
  }

  void close() override { MPI_Finalize(); }
  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  int rank_ = 0, count_ = 1;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace

extern "C" nnm::runtime::Link* nnm_open_link_1() { return new MpiLink; }

#pragma once
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "runtime/output/spike_recorders.h"
#include "runtime/output/value_writer.h"

namespace nnm::runtime {

/// The recordings that have started. Only the thread that runs the statements uses it.
class Recordings {
 public:
  explicit Recordings(Machine& machine);

  void start(size_t recording);
  /// Goes on after a jump from this step to the present one. A file that has covered any time is followed by a new one.
  void restart(int64_t earlier_step);
  /// Puts an array in a file of its own.
  void write(const WriteInfo& info);

  bool wants_spikes(uint32_t population) const { return populations_[population].is_recorded; }
  void add_spikes(uint32_t population, int64_t step, Spikes spikes);
  const KeptSpikes& kept_spikes(uint32_t population) const { return populations_[population].kept; }

  /// The next step at which values are due. A first sample stays due until it is taken.
  int64_t next_sample() const { return next_sample_; }
  void sample(int64_t step);

  void flush();
  /// Completes every file that it can, and then throws the first failure, if any.
  void close();
  const std::vector<std::string>& file_names() const { return file_names_; }

 private:
  struct Population {
    bool is_recorded = false;
    std::vector<SpikeWriter> writers;
    KeptSpikes kept;
  };

  struct Start {
    int64_t step = 0, additions = 0;
    std::filesystem::path file;
  };

  /// An empty `file` asks for a new one.
  void open(size_t recording, std::filesystem::path file);
  /// The path of a file that this run has not written, and that it may write.
  std::filesystem::path claim_file(const std::string& name);

  Machine& machine_;
  std::vector<std::optional<Start>> starts_;
  int64_t additions_ = 0;  ///< How often spikes or samples have come.
  std::vector<std::string> file_names_;
  std::map<std::string, int> uses_of_name_;
  std::deque<CsvFile> files_;
  std::vector<Population> populations_;
  std::vector<ValueWriter> value_writers_;
  int64_t next_sample_ = INT64_MAX;
};

}  // namespace nnm::runtime

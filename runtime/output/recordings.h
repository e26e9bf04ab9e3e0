#pragma once
#include <deque>
#include <map>
#include <set>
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
  /// Likewise for one recording, whose values have been worked out elsewhere.
  int64_t next_sample_of(const RecordingInfo& info) const;
  void add_sample(const RecordingInfo& info, std::span<const Slot> values);

  void flush();
  /// Completes every file that it can, and then throws the first failure, if any.
  void close();
  const std::vector<std::string>& file_names() const { return file_names_; }
  std::vector<Output> outputs() const;

 private:
  struct Population {
    bool is_recorded = false;
    std::vector<SpikeWriter> writers;
    KeptSpikes kept;
  };

  struct Start {
    int64_t step = 0, additions = 0;
    Output* output = nullptr;
  };

  /// Takes the place of an `earlier` output, and its file, if one is given.
  void open(size_t recording, Output* earlier);
  Output& begin_output(const RecordingInfo& info, Output* earlier);
  std::unique_ptr<SpikeSink> open_spikes(const RecordingInfo& info, Output& output);
  std::unique_ptr<SampleSink> open_samples(const RecordingInfo& info, Output& output);
  /// The name of a file that this run has not written, and that it may write.
  std::string claim_file(const std::filesystem::path& wanted);
  template <class Visit>
  void for_each_sink(Visit visit);

  Machine& machine_;
  std::vector<std::optional<Start>> starts_;
  int64_t additions_ = 0;  ///< How often spikes or samples have come.
  std::vector<std::string> file_names_;
  std::set<std::string> listed_files_;
  std::map<std::string, int> uses_of_name_;
  std::deque<Output> outputs_;
  /// SONATA keeps all spikes in one file.
  std::string spikes_file_name_;
  std::shared_ptr<hdf5::Object> spikes_file_;
  std::vector<Population> populations_;
  std::vector<ValueWriter> value_writers_;
  int64_t next_sample_ = INT64_MAX;
};

}  // namespace nnm::runtime

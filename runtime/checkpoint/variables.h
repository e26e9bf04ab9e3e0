// The variables of a checkpoint. A file spreads each as the model that saved it did; the one that restores it converts.
#pragma once
#include "runtime/arrays.h"
#include "runtime/checkpoint/contents.h"
#include "runtime/checkpoint/part.h"
#include "runtime/network.h"

namespace nnm::runtime::checkpoint {

class Variables {
 public:
  Variables(Machine& machine, Network& network, Arrays& arrays)
      : machine_(machine), network_(network), arrays_(arrays), info_(machine.program().checkpoint) {}

  void save(FileWriter& file);
  /// What this rank needs of the records of synapses that are divided.
  Parts own_parts();
  /// Takes its records, and refuses them unless they fit. Changes nothing.
  void prepare(Contents& contents, int64_t step);
  void restore();

 private:
  /// The connection, if the variable has a value for each of its synapses.
  const Connection* synapses_of(const StoredVariable& variable) const;
  /// Whether the variable's own order is by source.
  bool is_by_source(const StoredVariable& variable) const;
  /// Of a divided connection. All the ranks must ask together.
  const Part& part_of(uint32_t connection);

  /// Of a divided connection, only this rank's part, as with `filled`. Only its own order may be by source.
  Record read(const StoredVariable& variable, bool by_source) const;
  Record read(const StoredVariable& variable) const { return read(variable, is_by_source(variable)); }
  /// With the parts of the other ranks.
  Record whole(const StoredVariable& variable, Record record);
  void save_present(FileWriter& file, const StoredVariable& variable);
  void write(const StoredVariable& variable, const Record& record);
  void write_array(const Operand& array, const Record& record);
  int64_t count(const StoredVariable& variable, Spread spread) const;
  Record filled(const StoredVariable& variable, Slot value, bool by_source) const;
  Record filled(const StoredVariable& variable, Slot value) const {
    return filled(variable, value, is_by_source(variable));
  }

  /// The record as the variable is spread here.
  Record fit(const Contents& contents, const StoredVariable& variable, Record record) const;
  /// The neuron at one end of each synapse of all the ranks.
  List<double> ends(const StoredVariable& variable, Spread spread) const;
  Record for_each_synapse(const StoredVariable& variable, const Record& at_end) const;
  std::optional<Record> for_each_end(const StoredVariable& variable, const Record& of_synapses) const;
  /// Whether the record is to be written. One that a constant must already agree with is not.
  bool check_constant(const Contents& contents, const StoredVariable& variable, const Record& record) const;

  void save_delayed(FileWriter& file) const;
  void prepare_lazy(Contents& contents, int64_t step);
  void prepare_delayed(Contents& contents);

  Machine& machine_;
  Network& network_;
  Arrays& arrays_;
  const CheckpointInfo& info_;
  std::map<uint32_t, Part> parts_;
  std::map<const StoredVariable*, Record> prepared_;
  std::vector<std::optional<Record>> prepared_delayed_;
};

}  // namespace nnm::runtime::checkpoint

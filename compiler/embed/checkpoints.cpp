#include "compiler/embed/simulation.h"
#include "runtime/functions/compute.h"

using namespace nnm;
using namespace nnm::embed;

// A file that cannot be written, or is refused, leaves the simulation able to go on.

nnm_status nnm_save(nnm_simulation* simulation, const char* path) {
  return nnm_simulation::enter(simulation, Access::Change, [&](nnm_simulation& self) {
    try {
      self.runtime->save(&required(path, "path"));
    } catch (const runtime::Error& error) {
      throw Failure(NNM_RUN_ERROR, self.compilation().locate(error), self.compilation().sources());
    }
  });
}

nnm_status nnm_restore(nnm_simulation* simulation, const char* path) {
  using Stage = nnm_simulation::Stage;
  return nnm_simulation::enter(simulation, Access::Read, [&](nnm_simulation& self) {
    if (self.stage == Stage::Finished) self.prepare_for(Access::Change);
    try {
      self.runtime->restore(&required(path, "path"));
    } catch (const runtime::DataError& error) {
      throw Failure(NNM_MODEL_ERROR, self.compilation().locate(error), self.compilation().sources());
    }
    self.stage = Stage::Ready;
    self.seconds_owed = 0;
  });
}

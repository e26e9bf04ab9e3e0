// What host.c does, through the C++ interface.
#include <array>
#include <nnm/nnm.hpp>

#include "measure.h"

namespace {

void time_run(const char* file, nnm_precision precision, const char* setting, const char* folder) {
  nnm::Simulation simulation(nnm::Model::from_file(file, {.settings = {{"", setting}}, .precision = precision}),
                             {.threads = 1, .output_folder = folder});
  simulation.build();
  const double began = seconds_now();
  simulation.execute();
  const double seconds = seconds_now() - began;
  print_run(seconds, simulation.summary().reports.at(0).values.at(0));
}

void time_loop(const char* file, nnm_precision precision, int64_t steps) {
  const nnm::ModelOptions options{
      .exposed = {"cells.i_dc", "cells.v"}, .only_exposed = true, .precision = precision, .code = NNM_COMPILED};
  nnm::Simulation simulation(nnm::Model::from_file(file, options), {.threads = 1});
  const nnm::Variable current = simulation.variable("cells.i_dc", "pA"), voltage = simulation.variable("cells.v", "mV");
  std::array<double, loop_cells> inputs{}, outputs{};
  current.read(inputs);
  Loop loop{};
  loop.steps = steps;
  for (int round = 0; round < 2; ++round) {
    loop.began = seconds_now();
    simulation.step(steps);
    begin_loop(&loop);
    for (int64_t step = 0; step < steps; ++step) {
      current.write(inputs);
      simulation.step();
      voltage.read(outputs);
    }
  }
  print_loop(&loop);
}

}  // namespace

int main(int count, char** words) {
  if (count != 5 && count != 6) return 1;
  const nnm_precision precision = words[3] == std::string_view("f32") ? NNM_F32 : NNM_F64;
  if (words[1] == std::string_view("run"))
    time_run(words[2], precision, words[4], words[5]);
  else
    time_loop(words[2], precision, std::stoll(words[4]));
}

/* Times a model through the C interface, and prints one JSON object.
 *
 *   host run MODEL PRECISION SETTING FOLDER   the model's own statements, recording to the folder
 *   host loop MODEL PRECISION STEPS           one run, and then as many times: write, step, read */
#include <nnm/nnm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "measure.h"

static void check(nnm_status status) {
  if (status == NNM_OK) return;
  fputs(nnm_last_error()->text, stderr);
  exit(EXIT_FAILURE);
}

static nnm_simulation* start(const char* file, const nnm_model_options* options, const char* folder) {
  const nnm_simulation_options how = {.threads = 1, .output_folder = folder};
  nnm_model* model;
  nnm_simulation* simulation;
  check(nnm_compile_file(file, options, &model));
  check(nnm_create(model, &how, &simulation));
  nnm_destroy_model(model);
  check(nnm_build(simulation));
  return simulation;
}

static void time_run(const char* file, nnm_precision precision, const char* setting, const char* folder) {
  const nnm_setting settings[] = {{.text = setting}};
  const nnm_model_options options = {.settings = settings, .setting_count = 1, .precision = precision};
  nnm_simulation* simulation = start(file, &options, folder);
  const double began = seconds_now();
  check(nnm_execute(simulation));
  const double seconds = seconds_now() - began;
  nnm_summary summary;
  check(nnm_summarise(simulation, &summary));
  print_run(seconds, summary.reports[0].array.values[0]);
  nnm_destroy(simulation);
}

static void time_loop(const char* file, nnm_precision precision, int64_t steps) {
  const char* exposed[] = {"cells.i_dc", "cells.v"};
  const nnm_model_options options = {
      .exposed = exposed, .exposed_count = 2, .only_exposed = true, .precision = precision, .code = NNM_COMPILED};
  nnm_simulation* simulation = start(file, &options, NULL);
  nnm_variable *current, *voltage;
  check(nnm_find_variable(simulation, "cells.i_dc", "pA", &current));
  check(nnm_find_variable(simulation, "cells.v", "mV", &voltage));
  double inputs[loop_cells], outputs[loop_cells];
  check(nnm_read(current, inputs, loop_cells));
  struct Loop loop = {.steps = steps};
  /* The first round lets lists of spikes grow to their size. */
  for (int round = 0; round < 2; ++round) {
    loop.began = seconds_now();
    check(nnm_step(simulation, steps));
    begin_loop(&loop);
    for (int64_t step = 0; step < steps; ++step) {
      check(nnm_write(current, inputs, loop_cells));
      check(nnm_step(simulation, 1));
      check(nnm_read(voltage, outputs, loop_cells));
    }
  }
  print_loop(&loop);
  nnm_destroy(simulation);
}

int main(int count, char** words) {
  if (count != 5 && count != 6) return EXIT_FAILURE;
  const nnm_precision precision = strcmp(words[3], "f32") == 0 ? NNM_F32 : NNM_F64;
  if (strcmp(words[1], "run") == 0)
    time_run(words[2], precision, words[4], words[5]);
  else
    time_loop(words[2], precision, atoll(words[4]));
  return EXIT_SUCCESS;
}

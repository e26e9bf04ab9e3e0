/* Measures how a neuron's firing rate depends on its current.
 *
 *   cc rate_curve.c $(pkg-config --cflags --libs nnm) -o rate_curve */
#include <nnm/nnm.h>
#include <stdio.h>
#include <stdlib.h>

enum { cell_count = 5 };

static void check(nnm_status status) {
  if (status == NNM_OK) return;
  fputs(nnm_last_error()->text, stderr);
  exit(EXIT_FAILURE);
}

int main(void) {
  const char* exposed[] = {"cells.i_dc"};
  const nnm_setting size = {.name = "n", .value = cell_count};
  const nnm_model_options options = {.settings = &size, .setting_count = 1, .exposed = exposed, .exposed_count = 1};
  nnm_model* model;
  check(nnm_compile_text("param n\npopulation cells: Lif[n]", &options, &model));

  nnm_simulation* simulation;
  nnm_variable *current, *spike_count;
  check(nnm_create(model, NULL, &simulation));
  check(nnm_find_variable(simulation, "cells.i_dc", "nA", &current));
  check(nnm_find_variable(simulation, "cells.spike_count", "", &spike_count));

  const double currents[cell_count] = {0.3, 0.4, 0.5, 0.75, 1};
  const double seconds = 10;
  double counts[cell_count];
  check(nnm_write(current, currents, cell_count));
  check(nnm_run(simulation, seconds));
  check(nnm_read(spike_count, counts, cell_count));
  for (int cell = 0; cell < cell_count; ++cell) printf("%.2f nA: %.0f Hz\n", currents[cell], counts[cell] / seconds);

  nnm_destroy(simulation);
  nnm_destroy_model(model);
  return EXIT_SUCCESS;
}

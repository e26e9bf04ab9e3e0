/* What the two hosts share: a clock, a count of allocations, and their output. */
#pragma once
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { loop_cells = 100 };

struct Loop {
  int64_t steps, allocations;
  double began, run_seconds;
};

double seconds_now(void);
/* Ends the timing of one run, and begins that of the single steps. */
void begin_loop(struct Loop* loop);
void print_loop(const struct Loop* loop);
void print_run(double seconds, double rate);

#ifdef __cplusplus
}
#endif

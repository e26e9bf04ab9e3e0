#include "measure.h"

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static atomic_long allocations;

/* These take the place of glibc's for the whole process, the library included. */
#define COUNTED(name, real, parameters, arguments) \
  void* real parameters;                           \
  void* name parameters {                          \
    ++allocations;                                 \
    return real arguments;                         \
  }
COUNTED(malloc, __libc_malloc, (size_t bytes), (bytes))
COUNTED(calloc, __libc_calloc, (size_t count, size_t bytes), (count, bytes))
COUNTED(realloc, __libc_realloc, (void* old, size_t bytes), (old, bytes))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t bytes), (alignment, bytes))

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void begin_loop(struct Loop* loop) {
  const double now = seconds_now();
  loop->run_seconds = now - loop->began;
  loop->began = now;
  loop->allocations = allocations;
}

void print_loop(const struct Loop* loop) {
  const double seconds = seconds_now() - loop->began, steps = (double)loop->steps;
  printf("{\"simulate_s\": %g, \"loop_ns\": %g, \"step_ns\": %g, \"allocations\": %ld}\n", seconds,
         seconds / steps * 1e9, loop->run_seconds / steps * 1e9, allocations - (long)loop->allocations);
}

void print_run(double seconds, double rate) { printf("{\"simulate_s\": %g, \"rate\": %g}\n", seconds, rate); }

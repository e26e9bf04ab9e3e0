/* The C interface of NNM.
 *
 * Compile a model once, and create any number of simulations from it. Separate simulations may run on separate
 * threads; each is for one thread at a time. The library never exits, prints or handles signals, and leaves the
 * floating-point mode as it found it.
 *
 * A call that fails returns why, and `nnm_last_error` has the details. Options that are zero or null are defaults.
 * Text is UTF-8. The library copies what it is given, and owns what it gives. Times are in seconds, or plain numbers in
 * a model whose `dt` has no unit. */
#ifndef NNM_NNM_H
#define NNM_NNM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Changes whenever a program that was compiled with one header could misread a library built with another. */
#define NNM_INTERFACE_VERSION 1
#define NNM_MOST_AXES 8

#define NNM_API __attribute__((visibility("default")))
#define NNM_CHECKED __attribute__((warn_unused_result))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nnm_model nnm_model;
typedef struct nnm_simulation nnm_simulation;
/* These two belong to a simulation, and last as long as it does. */
typedef struct nnm_variable nnm_variable;
typedef struct nnm_procedure nnm_procedure;

/* The release of the library, such as "0.1.0". */
NNM_API const char* nnm_version(void);

/* ---- Errors ---- */

typedef enum nnm_status {
  NNM_OK = 0,
  NNM_MODEL_ERROR = 1, /* In the model or its data. */
  NNM_USAGE_ERROR = 2, /* In the call: a wrong name, unit, size or setting. Nothing has changed. */
  NNM_RUN_ERROR = 3,   /* While running, or in the system. */
  NNM_CANCELLED = 4
} nnm_status;

typedef struct nnm_diagnostic {
  const char* kind; /* A stable name, such as "unit-mismatch". */
  const char* message;
  const char* help; /* Empty if there is none. */
  const char* file; /* Empty if no place is at fault. */
  uint32_t line, column;
  const char* text;          /* All of it as `nnmc` shows it, with the source line and any notes. */
  const char* coloured_text; /* Likewise, for a terminal. */
} nnm_diagnostic;

typedef struct nnm_error {
  nnm_status status;
  const char* text; /* That of every diagnostic. */
  const nnm_diagnostic* diagnostics;
  size_t count;
} nnm_error;

/* The latest failure on this thread, which lasts until its next. Never null. */
NNM_API const nnm_error* nnm_last_error(void);

/* ---- Values ---- */

/* Numbers in row-major order. Whole numbers and conditions cross the interface as doubles too. */
typedef struct nnm_array {
  const double* values;
  size_t count;
  int rank; /* 0 for one number. In an array that you give, 0 also stands for one axis of `count`. */
  int64_t shape[NNM_MOST_AXES];
} nnm_array;

typedef enum nnm_type { NNM_REAL, NNM_INT, NNM_BOOL } nnm_type;

/* A report, or the value of a parameter. */
typedef struct nnm_result {
  const char* name;
  const char* unit; /* Empty for a plain number. */
  const char* text; /* For people: "5.62 Hz". */
  nnm_type type;
  nnm_array array;
  const int64_t* integers; /* The exact values, unless they are real. */
} nnm_result;

/* A value for a `param` at the top level of a model. Give `text`, or `array`, or else `value`. */
typedef struct nnm_setting {
  const char* name;
  const char* text; /* As for `--set`: "10 ms". If there is no name, "tau=10 ms". */
  double value;
  const nnm_array* array;
  const char* unit; /* Of `value` or `array`; null for plain numbers. */
} nnm_setting;

/* ---- Models ---- */

typedef enum nnm_precision { NNM_F64, NNM_F32 } nnm_precision;
typedef enum nnm_device { NNM_CPU, NNM_CUDA } nnm_device;

/* All three give the same bits. */
typedef enum nnm_code {
  NNM_ADAPTIVE, /* Compiles the step at once, and other code when that pays. */
  NNM_COMPILED, /* Compiles everything by the end of `nnm_build`, so that no later call pauses or allocates for it. */
  NNM_INTERPRETED
} nnm_code;

typedef struct nnm_model_options {
  const nnm_setting* settings;
  size_t setting_count;
  /* The compiler takes as constant whatever nothing assigns, so it must know what the host will touch. By default, a
   * host can read every variable; write the states of neurons, global states and the arrays of a `Replay`; and call
   * the procedures that need no arguments. Each of these adds one more: a variable or part of one to write as well
   * ("cells.drive", "ee.w", "cells[:3].v"), an expression to read ("mean(cells.v)"), or a procedure with the units of
   * its arguments ("trial(mV, 1[:])", where 1 is a plain number and each `:` is an axis). */
  const char* const* exposed;
  size_t exposed_count;
  bool only_exposed; /* Drops the defaults. */
  /* The host's functions, which statements may call: "sense(ms) -> pA", "camera() -> 1[28, 28]", "move(mV[:])". Each
   * takes the place of any procedure of that name in the model. See `nnm_define`. */
  const char* const* functions;
  size_t function_count;
  nnm_precision precision;
  nnm_code code;
  /* A checkpoint from a model with other statements, which a simulation is going to restore. The compiler stores the
   * network as that model did. */
  const char* checkpoint;
  nnm_device device; /* What takes the steps. */
} nnm_model_options;

/* The three functions below call this one, which refuses a header of another version. */
NNM_API NNM_CHECKED nnm_status nnm_open(uint32_t interface_version, const char* path, const char* text,
                                        const nnm_model_options* options, nnm_model** model);

/* NOLINTBEGIN(modernize-use-nullptr) */
NNM_CHECKED static inline nnm_status nnm_compile_file(const char* path, const nnm_model_options* options,
                                                      nnm_model** model) {
  return nnm_open(NNM_INTERFACE_VERSION, path ? path : "", NULL, options, model);
}

/* Paths in the text are relative to the working directory. */
NNM_CHECKED static inline nnm_status nnm_compile_text(const char* text, const nnm_model_options* options,
                                                      nnm_model** model) {
  return nnm_open(NNM_INTERFACE_VERSION, "<text>", text ? text : "", options, model);
}

/* The model in a library that `nnmc build` made. Such a library compiles no other. Of the options, only the
 * settings count. */
NNM_CHECKED static inline nnm_status nnm_load_built(const nnm_model_options* options, nnm_model** model) {
  return nnm_open(NNM_INTERFACE_VERSION, NULL, NULL, options, model);
}
/* NOLINTEND(modernize-use-nullptr) */

/* Its simulations stay valid. Takes null. */
NNM_API void nnm_destroy_model(nnm_model* model);

typedef enum nnm_kind {
  NNM_PARAMETER,
  NNM_POPULATION,
  NNM_CONNECTION,
  NNM_VARIABLE,
  NNM_PROCEDURE,
  NNM_FUNCTION, /* One of the host's. */
  NNM_OUTPUT,   /* A file that the statements write, if its name is fixed. */
  NNM_SOURCE    /* The model's file, and then each that it imports or takes from the library. */
} nnm_kind;

typedef struct nnm_item {
  nnm_kind kind;
  const char* name;
  const char* text; /* The model of a population, the signature of a procedure or function, the text of a source. */
  /* Of a parameter or a variable, or of a procedure's result. */
  const char* unit;
  nnm_type type;
  int rank;
  bool is_writable;
} nnm_item;

/* What a model holds. The list lasts as long as the model. */
NNM_API const nnm_item* nnm_items(const nnm_model* model, size_t* count);

/* ---- Simulations ---- */

typedef enum nnm_format { NNM_CSV, NNM_SONATA } nnm_format;

typedef struct nnm_simulation_options {
  /* These come after the model's own. Machine code is shared unless they change the model's structure. */
  const nnm_setting* settings;
  size_t setting_count;
  bool has_seed;
  uint64_t seed;
  int threads;               /* 0 for as many as pay. */
  const char* output_folder; /* For recordings. It must exist. If null, they go to no file. */
  bool overwrite;            /* If not, a file that is there already is kept, and the new one gets a number. */
  nnm_format format;         /* Of the recordings. */
  /* These are called on the thread that runs the simulation, in its floating-point mode, and are given `user`. */
  void (*on_print)(void* user, const char* line);
  void (*on_report)(void* user, const nnm_result* report);
  void (*on_progress)(void* user, double time, double fraction); /* About ten times a second during a run. */
  void* user;
} nnm_simulation_options;

/* Evaluates and checks the parameters and sizes. It allocates nothing for the network. */
NNM_API NNM_CHECKED nnm_status nnm_create(const nnm_model* model, const nnm_simulation_options* options,
                                          nnm_simulation** simulation);
/* Makes the neurons and synapses, and waits for the machine code. Any call that needs them does this first. */
NNM_API NNM_CHECKED nnm_status nnm_build(nnm_simulation* simulation);
/* Completes the files of the recordings. Afterwards, as after a failure while running, a simulation can only be read.
 */
NNM_API NNM_CHECKED nnm_status nnm_finish(nnm_simulation* simulation);
/* Finishes it if need be. Takes null. */
NNM_API void nnm_destroy(nnm_simulation* simulation);

/* Runs the model's own statements, once, as `nnmc run` does. A host may step before, after or instead. */
NNM_API NNM_CHECKED nnm_status nnm_execute(nnm_simulation* simulation);
NNM_API NNM_CHECKED nnm_status nnm_step(nnm_simulation* simulation, int64_t steps);
/* For the nearest whole number of steps. What that leaves over, or overshoots, is carried to the next call. */
NNM_API NNM_CHECKED nnm_status nnm_run(nnm_simulation* simulation, double seconds);
NNM_API double nnm_time(const nnm_simulation* simulation);

/* Makes the run under way, or else the next, return `NNM_CANCELLED`. Any thread, callback or signal handler may call
 * it. `nnm_step` and `nnm_run` stop between two steps, and the simulation can go on. Building, statements and
 * procedures stop wherever they are, which is a failure. */
NNM_API void nnm_cancel(nnm_simulation* simulation);

/* A checkpoint, as the statements `save` and `restore` write and read. A file that cannot be written, or that is
 * refused, changes nothing. Restoring lets a simulation go on after a failure while running. */
NNM_API NNM_CHECKED nnm_status nnm_save(nnm_simulation* simulation, const char* path);
NNM_API NNM_CHECKED nnm_status nnm_restore(nnm_simulation* simulation, const char* path);

/* ---- Variables ---- */

/* The variable at `path`, with its numbers in `unit`: "mV", "nS/cm^2", or "" for a plain number. A unit of another
 * dimension is an error. Null stands for the unit that the model declares. */
NNM_API NNM_CHECKED nnm_status nnm_find_variable(nnm_simulation* simulation, const char* path, const char* unit,
                                                 nnm_variable** variable);
/* Its name, type and rank, and the unit that it was found with. */
NNM_API const nnm_item* nnm_describe(const nnm_variable* variable);
/* `count` must be its number of elements. */
NNM_API NNM_CHECKED nnm_status nnm_read(nnm_variable* variable, double* values, size_t count);
/* For when that number is not known. The values last until the next call of this with the same variable. */
NNM_API NNM_CHECKED nnm_status nnm_read_array(nnm_variable* variable, nnm_array* array);
/* A value for each element, or one for all. A whole global array with one axis takes any other `count` as its length.
 * If it is empty, or belongs to a `Replay`, it takes 1 too. */
NNM_API NNM_CHECKED nnm_status nnm_write(nnm_variable* variable, const double* values, size_t count);

/* ---- Spikes ---- */

/* Fires these neurons of a `Replay` population now. They need no order, and may repeat. */
NNM_API NNM_CHECKED nnm_status nnm_inject(nnm_simulation* simulation, const char* population, const int32_t* neurons,
                                          size_t count);

typedef struct nnm_spikes {
  const double* times; /* In order, and by neuron within one time. */
  const int32_t* neurons;
  size_t count;
} nnm_spikes;

/* Keeps a population's spikes from now on, until they are taken. */
NNM_API NNM_CHECKED nnm_status nnm_listen(nnm_simulation* simulation, const char* population);
/* Those since the last call, which last until the next for this population. */
NNM_API NNM_CHECKED nnm_status nnm_take_spikes(nnm_simulation* simulation, const char* population, nnm_spikes* spikes);

/* ---- Procedures and functions ---- */

NNM_API NNM_CHECKED nnm_status nnm_find_procedure(nnm_simulation* simulation, const char* name,
                                                  nnm_procedure** procedure);
/* The arguments are in the units that it was exposed with. `result` may be null. It lasts until the procedure's next
 * call, and has no elements if nothing is returned. */
NNM_API NNM_CHECKED nnm_status nnm_call(nnm_procedure* procedure, const nnm_array* arguments, size_t count,
                                        nnm_result* result);

/* Gets the arguments, and fills in the result, with the units and the shape of its signature. Returning false fails
 * the run. Of this simulation's functions, it may call only `nnm_wanted_result` and, as may any callback,
 * `nnm_time` and `nnm_cancel`. */
typedef bool (*nnm_function)(void* user, const nnm_array* arguments, size_t argument_count, double* result,
                             size_t result_count);
/* Within such a function: the count and the shape of the result to fill in. Its `values` are null. */
NNM_API const nnm_array* nnm_wanted_result(const nnm_simulation* simulation);
/* Supplies one of `nnm_model_options::functions` for this simulation. */
NNM_API NNM_CHECKED nnm_status nnm_define(nnm_simulation* simulation, const char* name, nnm_function function,
                                          void* user);

/* ---- Results ---- */

typedef struct nnm_summary {
  uint64_t seed;
  double dt, time;
  bool has_time_unit;
  int64_t neurons, synapses, spikes;
  double bytes; /* What the network needs, as estimated before it is built. */
  /* Whether all that repeats is machine code by now. Settings that change a built model's structure prevent that. */
  bool is_compiled;
  double build_seconds, simulate_seconds;
  const nnm_result* parameters;
  size_t parameter_count;
  const nnm_result* reports; /* The latest of each name. */
  size_t report_count;
  const char* const* files; /* Written so far, within the output folder. */
  size_t file_count;
} nnm_summary;

/* What it points to lasts until the next call of this with the same simulation. */
NNM_API NNM_CHECKED nnm_status nnm_summarise(nnm_simulation* simulation, nnm_summary* summary);

/* ---- For tools. The text lasts until this thread's next call of any of these. ---- */

/* What `nnmc explain` prints. */
NNM_API NNM_CHECKED nnm_status nnm_explain(nnm_simulation* simulation, const char** text);
/* The network, and what each file of results holds, as JSON: the keys `time_unit`, `network` and `outputs` of the
 * `run.json` that `nnmc` writes. */
NNM_API NNM_CHECKED nnm_status nnm_outline(nnm_simulation* simulation, const char** text);

typedef enum nnm_stage {
  NNM_STAGE_AST,
  NNM_STAGE_MODEL,
  NNM_STAGE_KERNEL,
  NNM_STAGE_LLVM,
  NNM_STAGE_ASM,
  NNM_STAGE_PTX
} nnm_stage;
/* What `nnmc emit` prints. */
NNM_API NNM_CHECKED nnm_status nnm_emit(const char* path, const nnm_model_options* options, nnm_stage stage,
                                        const char** text);

#ifdef __cplusplus
}
#endif

#endif

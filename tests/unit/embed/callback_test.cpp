// Callbacks that fail, given through the C interface, where nothing catches for them.
#include "tests/unit/embed/helpers.h"

namespace nnm::testing {
namespace {

std::string last_kind() { return nnm_last_error()->diagnostics[0].kind; }

/// The kind of error that executing `text` ends in, with a host function `sense` that fails.
std::string failure_in(const char* text, const nnm_simulation_options& how) {
  const char* const signature = "sense() -> 1";
  const nnm_model_options options{.functions = &signature, .function_count = 1, .code = NNM_INTERPRETED};
  nnm_model* model = nullptr;
  nnm_simulation* simulation = nullptr;
  EXPECT_EQ(nnm_compile_text(text, &options, &model), NNM_OK);
  EXPECT_EQ(nnm_create(model, &how, &simulation), NNM_OK);
  const auto fail = [](void*, const nnm_array*, size_t, double*, size_t) { return false; };
  EXPECT_EQ(nnm_define(simulation, "sense", fail, nullptr), NNM_OK);
  std::string kind = nnm_execute(simulation) == NNM_OK ? "none" : last_kind();
  nnm_destroy(simulation);
  nnm_destroy_model(model);
  return kind;
}

TEST(Callbacks, AFunctionThatGivesFalseFailsTheRun) { EXPECT_EQ(failure_in("report x = sense()", {}), "host-failed"); }

TEST(Callbacks, AnExceptionDoesNotCrossTheInterface) {
  struct Foreign {};
  EXPECT_EQ(failure_in("print 1", {.on_print = [](void*, const char*) { throw Foreign(); }}), "callback-failed");
}

TEST(Callbacks, ANullHandleIsNamed) {
  EXPECT_EQ(nnm_execute(nullptr), NNM_USAGE_ERROR);
  EXPECT_EQ(last_kind(), "null-argument");
}

}  // namespace
}  // namespace nnm::testing

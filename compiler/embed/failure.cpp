#include "compiler/embed/failure.h"

#include <system_error>

namespace nnm::embed {
namespace {

/// Quoting the source takes time in proportion to the line.
constexpr size_t most_shown = 50;

constexpr nnm_error no_error{NNM_OK, "", nullptr, 0};
constexpr const char* out_of_memory_text = "nnmc: error: there is not enough memory [out-of-memory]\n";
constexpr nnm_diagnostic out_of_memory_diagnostic{
    "out-of-memory", "there is not enough memory", "", "", 0, 0, out_of_memory_text, out_of_memory_text};
constexpr nnm_error out_of_memory{NNM_RUN_ERROR, out_of_memory_text, &out_of_memory_diagnostic, 1};

thread_local const nnm_error* last_error = &no_error;

Failure current_failure() {
  const auto fault = [](const char* message) {
    return Failure(NNM_RUN_ERROR, Diagnostic{.kind = "internal",
                                             .message = message,
                                             .advice = "this is a fault in NNM; please report it with the model"});
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::system_error& error) {
    return {NNM_RUN_ERROR, Diagnostic{.kind = "system", .message = error.what()}};
  } catch (const std::exception& error) {
    return fault(error.what());
  } catch (...) {
    return misuse("callback-failed", "a callback threw an exception");
  }
}

}  // namespace

struct Failure::State {
  const char* keep(std::string text) { return texts.emplace_back(std::move(text)).c_str(); }

  std::deque<std::string> texts;
  std::vector<nnm_diagnostic> diagnostics;
  nnm_error error{};
};

Failure::Failure(nnm_status status, std::span<const Diagnostic> diagnostics, const Sources& sources)
    : state_(std::make_shared<State>()) {
  State& state = *state_;
  std::string all;
  for (const Diagnostic& each : diagnostics) {
    const size_t earlier = state.diagnostics.size();
    const auto shown = [&](bool colour) {
      if (earlier > most_shown) return state.keep({});
      if (earlier < most_shown) return state.keep(render(each, sources, colour));
      const std::string message = fmt::format("{} more errors are not shown", diagnostics.size() - most_shown);
      return state.keep(render({.kind = "too-many-errors", .message = message}, sources, colour));
    };
    const Position position = each.span ? sources.position(each.span->file, each.span->begin) : Position{0, 0};
    state.diagnostics.push_back({state.keep(each.kind), state.keep(each.message), state.keep(each.advice),
                                 each.span ? state.keep(sources.name(each.span->file)) : "", position.line,
                                 position.column, shown(false), shown(true)});
    all += state.diagnostics.back().text;
  }
  state.error = {status, state.keep(all), state.diagnostics.data(), state.diagnostics.size()};
}

const nnm_error& Failure::error() const { return state_->error; }

Failure misuse(std::string kind, std::string message, std::string advice) {
  return {NNM_USAGE_ERROR,
          Diagnostic{.kind = std::move(kind), .message = std::move(message), .advice = std::move(advice)}};
}

void refuse_null(const char* name) { throw misuse("null-argument", fmt::format("`{}` is null", name)); }

nnm_status keep_failure() noexcept {
  thread_local std::optional<Failure> kept;
  try {
    last_error = &kept.emplace(current_failure()).error();
  } catch (const std::bad_alloc&) {
    last_error = &out_of_memory;
  }
  return last_error->status;
}

}  // namespace nnm::embed

const nnm_error* nnm_last_error(void) { return nnm::embed::last_error; }

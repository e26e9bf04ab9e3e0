#pragma once
#include "compiler/api/compilation.h"
#include "compiler/embed/definitions.h"
#include "compiler/embed/failure.h"
#include "compiler/embed/values.h"
#include "compiler/embed/variants.h"

namespace nnm::embed {

/// All that a model is compiled from.
struct Recipe {
  struct Array {
    std::vector<double> values;  ///< In SI units.
    std::vector<int64_t> shape;
  };

  void add_settings(const nnm_setting* settings, size_t count);

  std::string name;
  std::optional<std::string> text;  ///< If absent, `name` is a file to read.
  CompileOptions options;
  std::map<std::string, std::shared_ptr<const Array>> arrays;  ///< For parameters.
};

/// A model with one set of settings. Nothing changes it, so any thread may use it.
class Compiled {
 public:
  /// Throws `Failure`. Machine code that `base` has is shared.
  explicit Compiled(Recipe recipe, std::shared_ptr<const Compiled> base = nullptr);

  /// It has the text of the files as they were read, whatever has become of them since.
  const Recipe& recipe() const { return recipe_; }
  Compilation& compilation() const { return *compilation_; }
  const Definitions& definitions() const { return *definitions_; }

 private:
  Recipe recipe_;
  std::shared_ptr<const Compiled> base_;
  std::unique_ptr<Compilation> compilation_;
  std::unique_ptr<const Definitions> definitions_;
};

/// The two halves of `nnm_open`, which takes the same arguments. They throw `Failure`. The caller owns the model.
Recipe make_recipe(const char* path, const char* text, const nnm_model_options* options);
nnm_model* make_model(Recipe recipe);

/// The operand that a procedure leaves its result in, or null.
const runtime::Operand* result_of(const Compilation& compilation, uint32_t procedure);
nnm_item describe(const Compilation& compilation, const sema::Interface::Variable& variable);

/// Keeps text until this thread's next call.
const char* lend(std::string text);

}  // namespace nnm::embed

struct nnm_model {
  std::shared_ptr<const nnm::embed::Compiled> compiled;
  std::vector<nnm_item> items;
  std::deque<std::string> file_names;
  mutable nnm::embed::Variants variants;
};

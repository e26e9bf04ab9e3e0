// A model with a simulation's own settings.
#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "compiler/sema/open_parameters.h"
#include "nnm/nnm.h"

namespace nnm::embed {

class Compiled;

struct Variant {
  std::shared_ptr<const Compiled> compiled;
  std::map<std::string, double, std::less<>> numbers;  ///< Of its open parameters, by the subject that asks for each.
};

/// Settings that differ only in numbers on which no structure depends share one compilation. Any thread may use this.
class Variants {
 public:
  /// Throws `Failure`.
  Variant with(const std::shared_ptr<const Compiled>& base, const nnm_setting* settings, size_t count);

 private:
  std::mutex mutex_;
  sema::LiteralReader literals_;
  /// By the settings less their numbers. Null where the numbers cannot be left open.
  std::map<std::string, std::shared_ptr<const Compiled>> open_;
};

}  // namespace nnm::embed

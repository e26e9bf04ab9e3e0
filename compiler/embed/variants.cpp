#include "compiler/embed/variants.h"

#include <boost/algorithm/string/trim.hpp>

#include "compiler/embed/model.h"

namespace nnm::embed {
namespace {

constexpr size_t most_kept = 64;

/// What it takes to leave the literals among some settings open.
struct Opening {
  std::string key;
  std::vector<size_t> places;
  std::map<std::string, double, std::less<>> numbers;
};

/// `given` has only a simulation's own settings.
Opening opening_of(const Recipe& given, sema::LiteralReader& literals) {
  Opening opening;
  if (!given.options.numbers.empty()) return opening;
  for (size_t place = 0; place < given.options.settings.size(); ++place) {
    const std::string& setting = given.options.settings[place];
    const size_t sign = setting.find('=');
    const std::string name = setting.substr(0, sign);
    const auto literal = sign == std::string::npos ? std::nullopt : literals.read(setting.substr(sign + 1));
    opening.key += (literal ? "open " + name + "=" + literal->form : "fixed " + setting) + '\0';
    if (!literal) continue;
    opening.places.push_back(place);
    opening.numbers[sema::open_subject(boost::trim_copy(name))] = literal->value;
  }
  return opening;
}

}  // namespace

Variant Variants::with(const std::shared_ptr<const Compiled>& base, const nnm_setting* settings, size_t count) {
  if (count == 0) return {base};
  const auto compile = [&](std::span<const size_t> open_places) {
    Recipe recipe = base->recipe();
    for (const size_t place : open_places)
      recipe.options.numbers[recipe.options.settings.size() + place].is_open = true;
    recipe.add_settings(settings, count);
    return std::make_shared<const Compiled>(std::move(recipe), base);
  };
  Recipe given;
  given.add_settings(settings, count);
  std::unique_lock lock(mutex_);
  if (Opening opening = opening_of(given, literals_); !opening.places.empty()) {
    if (open_.size() == most_kept && !open_.contains(opening.key)) open_.clear();
    const auto [entry, is_new] = open_.try_emplace(opening.key);
    try {
      if (is_new) entry->second = compile(opening.places);
    } catch (const Failure&) {
      // The values matter, or they are wrong. Compiling with them says which.
    }
    if (entry->second) return {entry->second, std::move(opening.numbers)};
  }
  lock.unlock();
  return {compile({})};
}

}  // namespace nnm::embed

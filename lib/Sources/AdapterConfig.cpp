// Reads an adapter's configuration. A key that is not known to be harmless must be switched off.

// The matcher of regular expressions recurses over their states, and `(){9999}` has many.
#define _GLIBCXX_REGEX_STATE_LIMIT 2500

#include "AdapterConfig.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <regex>

namespace inlay::sources {
namespace {

constexpr auto acceptedKeys = std::to_array<std::string_view>(
    {// These are read below.
     "peft_type", "r", "lora_alpha", "rank_pattern", "alpha_pattern", "use_rslora", "bias",
     "init_lora_weights",
     // The tensors show what these chose.
     "target_modules", "exclude_modules", "layers_to_transform", "layers_pattern",
     "modules_to_save",
     // It tells how the layer's own matrix lies, as the graph does. A and B lie the same either
     // way.
     "fan_in_fan_out",
     // These describe the adapter or its training, or count only beside a key that is refused.
     "auto_mapping", "base_model_name_or_path", "revision", "task_type", "peft_version",
     "inference_mode", "lora_dropout", "runtime_config", "eva_config", "corda_config",
     "loftq_config", "megatron_core", "qalora_group_size"});

/// The matcher of regular expressions recurses over both the pattern and the name.
constexpr size_t maxNameBytes = 1000;

bool isOff(const Json &value) { return value.empty() || value == false; }

Json getOr(const Json &json, const char *key, const Json &fallback) {
  auto found = json.find(key);
  return found == json.end() || found->is_null() ? fallback : *found;
}

std::string show(const std::string &key, const Json &value) {
  return quote(key) + " is " + value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

double getNumber(const std::string &key, const Json &value) {
  if (!value.is_number())
    refuse(show(key, value) + " in the adapter's configuration, and must be a number");
  return value.get<double>();
}

/// Each that lies inside another multiplies the time that a match takes.
size_t countLookaheads(std::string_view pattern) {
  size_t count = 0;
  for (size_t at = 0; at < pattern.size(); ++at)
    count += pattern.substr(at, 3) == "(?=" || pattern.substr(at, 3) == "(?!";
  return count;
}

std::regex compilePattern(const std::string &key, const std::string &pattern) {
  auto flags = std::regex::ECMAScript | std::regex::nosubs;
#ifdef __GLIBCXX__
  // Backtracking can take for ever.
  flags |= std::regex_constants::__polynomial;
#endif
  try {
    if (pattern.size() > maxNameBytes || countLookaheads(pattern) > 1)
      throw std::regex_error(std::regex_constants::error_complexity);
    return std::regex("(.*\\.)?(" + pattern + ")", flags);
  } catch (const std::regex_error &) {
    refuse(quote(pattern) + " in " + quote(key) + " is not a regular expression that we can read");
  }
}

/// A layer has the value of the first pattern that matches the end of its path, or the general one.
std::function<double(const std::string &)> readSetting(const Json &json, const char *key,
                                                       const char *patternKey) {
  double general = getNumber(key, getOr(json, key, nullptr));
  Json patterns = getOr(json, patternKey, Json::object());
  if (!patterns.is_object())
    refuse(show(patternKey, patterns) + " in the adapter's configuration, and must be an object");
  std::vector<std::pair<std::regex, double>> special;
  for (const auto &[pattern, value] : patterns.items())
    special.emplace_back(compilePattern(patternKey, pattern), getNumber(pattern, value));
  return [general, special = std::move(special)](const std::string &layer) {
    if (layer.size() > maxNameBytes)
      refuse("the name " + quote(layer.substr(0, 80)) + "... is too long");
    for (const auto &[pattern, value] : special)
      if (std::regex_match(layer, pattern))
        return value;
    return general;
  };
}

void requirePlainLora(const Json &json) {
  if (Json type = getOr(json, "peft_type", nullptr); type != "LORA")
    refuse(show("peft_type", type) + ", and only LORA adapters are computed");
  for (const auto &[key, value] : json.items())
    if (!isOff(value) && std::ranges::count(acceptedKeys, key) == 0)
      refuse(show(key, value) +
             (key == "use_dora" ? ", and DoRA is not computed"
                                : ", and no key for a variant of LoRA, known or not, may be set") +
             "; merge the adapter into the model, and give that");
  Json start = getOr(json, "init_lora_weights", true);
  if (!start.is_boolean() && start != "gaussian" && start != "eva" && start != "orthogonal")
    refuse(show("init_lora_weights", start) + ", which changes the base's weights too; " +
           "convert the adapter to a plain one, or merge it into the model");
}

} // namespace

AdapterConfig::AdapterConfig(const SourceFile &file) {
  Json json = readJson(file);
  requirePlainLora(json);
  rank = readSetting(json, "r", "rank_pattern");
  alpha = readSetting(json, "lora_alpha", "alpha_pattern");
  Json stabilized = getOr(json, "use_rslora", false);
  if (!stabilized.is_boolean())
    refuse(show("use_rslora", stabilized) + ", and must be true or false");
  isRankStabilized = stabilized.get<bool>();
  trainsBiases = getOr(json, "bias", "none") != "none";
}

double AdapterConfig::getScaling(const std::string &layer) const {
  return alpha(layer) / (isRankStabilized ? std::sqrt(rank(layer)) : rank(layer));
}

} // namespace inlay::sources

// Tells what kind of source a path is, and hands it to the matcher of that kind.
#include "Matcher.h"
#include "inlay/Runtime/Platform/Tools.h"

#include <nlohmann/json.hpp>

namespace inlay::sources {
namespace {

constexpr const char *configName = "adapter_config.json";

bool isFile(const std::string &path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(platform::toPath(path), ignored);
}

std::string findInFolder(const std::filesystem::path &folder) {
  for (const char *name : {configName, "model.safetensors", "model.safetensors.index.json",
                           "adapter_model.safetensors"})
    if (std::string path = (folder / name).string(); isFile(path))
      return path;
  refuse(quote(folder.string()) + " is a folder with no adapter_config.json, model.safetensors " +
         "or model.safetensors.index.json; name the file itself");
}

Checkpoint readAdapterTensors(const SourceFile &configuration) {
  std::string path = configuration.getSibling("adapter_model.safetensors");
  if (!isFile(path) && isFile(configuration.getSibling("adapter_model.bin")))
    refuse("its adapter_model.bin is a PyTorch pickle, which only Python can read; save the "
           "adapter with safe_serialization=True");
  return readSafetensors(SourceFile(path));
}

void matchFile(Matcher &matcher, const SourceFile &file) {
  if (file.path.ends_with(configName) ||
      (file.isJson() && readJson<nlohmann::json>(file).contains("peft_type")))
    return matchAdapter(matcher, file, matcher.withoutIgnored(readAdapterTensors(file)));
  if (file.kind == support::FileKind::TfLite)
    return matchTflite(matcher, file.path);
  if (!file.isSafetensors() &&
      (file.kind == support::FileKind::Onnx || file.kind == support::FileKind::Unknown))
    return matchExport(matcher, file.path);

  Checkpoint checkpoint = matcher.withoutIgnored(readAnyCheckpoint(file));
  auto factor = std::ranges::find_if(checkpoint, [](const auto &entry) {
    return entry.first.find(".lora_") != std::string::npos;
  });
  if (factor == checkpoint.end())
    return matchCheckpoint(matcher, checkpoint);
  if (!isFile(file.getSibling(configName)))
    refuse(quote(factor->first) + " is an adapter's tensor, and the adapter_config.json that " +
           "gives its scaling is not beside it");
  matchAdapter(matcher, SourceFile(file.getSibling(configName)), checkpoint);
}

void requireEffect(const Matcher &matcher) {
  const Update &update = matcher.update;
  if (std::ranges::any_of(update.graphs, [](auto &entry) { return !entry.second.values.empty(); }))
    return;
  // A model that equals the base is no mistake where the base has nothing but LoRA slots.
  auto isWeight = [](const format::RawTensor &raw) {
    return raw.role == format::Role::Weight || raw.role == format::Role::Quantization;
  };
  if (!update.graphs.empty() && std::ranges::none_of(matcher.base.raw, isWeight))
    return;
  std::string message = "it matches no updatable weight";
  if (!update.ignored.empty())
    message += ": it has names such as " + quote(update.ignored.front());
  for (uint32_t graph : matcher.graphs)
    for (const format::OriginWeight &weight : matcher.base.origins[graph].weights)
      if (weight.raw && !weight.sites.empty() && !weight.sites[0].checkpointNames.empty())
        refuse(message + "; the base expects names such as " +
               quote(weight.sites[0].checkpointNames.back().name));
  refuse(message);
}

} // namespace

support::Result<Update> matchSource(const std::string &path, const format::Provenance &base,
                                    std::optional<uint32_t> graph,
                                    const std::vector<std::string> &ignore) {
  return catchRefusal([&] {
    Matcher matcher(base, graph, ignore);
    std::error_code ignored;
    bool isFolder = std::filesystem::is_directory(platform::toPath(path), ignored);
    matchFile(matcher, SourceFile(isFolder ? findInFolder(platform::toPath(path)) : path));
    matcher.requirePatternsAreUsed();
    requireEffect(matcher);
    return std::move(matcher.update);
  });
}

} // namespace inlay::sources

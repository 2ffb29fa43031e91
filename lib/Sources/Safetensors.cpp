// Safetensors: the length of a JSON header, the header, and the tensors end to end.
#include "Files.h"

#include <nlohmann/json.hpp>

#include <set>

namespace inlay::sources {
namespace {

constexpr std::pair<std::string_view, ElementType> typeNames[] = {
    {"F32", ElementType::F32},  {"F16", ElementType::F16}, {"BF16", ElementType::BF16},
    {"F64", ElementType::F64},  {"I8", ElementType::I8},   {"I16", ElementType::I16},
    {"I32", ElementType::I32},  {"I64", ElementType::I64}, {"U8", ElementType::U8},
    {"U16", ElementType::U16},  {"U32", ElementType::U32}, {"U64", ElementType::U64},
    {"BOOL", ElementType::Bool}};

std::optional<Shape> getSizes(const nlohmann::json &entry, const char *key) {
  auto list = entry.find(key);
  if (list == entry.end() || !list->is_array())
    return std::nullopt;
  Shape sizes;
  for (const nlohmann::json &size : *list)
    if (!size.is_number_unsigned() || sizes.emplace_back(size.get<int64_t>()) < 0)
      return std::nullopt;
  return sizes;
}

Array readEntry(const SourceFile &file, uint64_t start, const std::string &name,
                const nlohmann::json &entry) {
  std::optional<Shape> shape = getSizes(entry, "shape"), range = getSizes(entry, "data_offsets");
  auto typeName = entry.find("dtype");
  if (!shape || !range || range->size() != 2 || range->back() < range->front() ||
      typeName == entry.end() || !typeName->is_string())
    file.refuseAsDamaged("the entry of " + quote(name) + " is malformed");
  Array array = {ElementType::Invalid, *shape,
                 file.slice(start + range->front(), range->back() - range->front()), file.mapping};
  for (auto [known, type] : typeNames)
    if (known == typeName->get_ref<const std::string &>())
      array.type = type;
  if (array.type != ElementType::Invalid &&
      tensorio::countBytes(array.type, array.shape) != array.bytes.size())
    file.refuseAsDamaged("the size of " + quote(name) + " is not that of " +
                         tensorio::toString(array.type, array.shape));
  return array;
}

} // namespace

Checkpoint readSafetensors(const SourceFile &file) {
  if (!file.isSafetensors())
    refuse(support::wrongKindOfFile(file.path, file.mapping->bytes(), "a safetensors checkpoint")
               .message);
  uint64_t length = 0;
  std::memcpy(&length, file.text.data(), sizeof(length));
  auto header = nlohmann::json::parse(file.slice(sizeof(length), length), nullptr, false);
  if (!header.is_object())
    file.refuseAsDamaged("its header is not valid JSON");

  Checkpoint tensors;
  uint64_t position = sizeof(length) + length;
  std::multiset<std::pair<uint64_t, uint64_t>> ranges = {{file.text.size(), 0}};
  for (const auto &[name, entry] : header.items()) {
    if (name == "__metadata__")
      continue;
    std::string_view bytes = (tensors[name] = readEntry(file, position, name, entry)).bytes;
    ranges.emplace(bytes.data() - file.text.data(), bytes.size());
  }
  // The format has no checksum, but allows no gap. A name that occurs twice leaves one.
  for (auto [offset, size] : ranges) {
    if (offset != position)
      file.refuseAsDamaged("its tensors overlap, or do not fill it");
    position += size;
  }
  return tensors;
}

Checkpoint readShards(const SourceFile &index) {
  auto json = readJson<nlohmann::json>(index);
  auto map = json.find("weight_map");
  if (map == json.end() || !map->is_object())
    refuse(quote(index.path) + " is neither an adapter's configuration nor an index of shards: " +
           "it has no 'peft_type' and no 'weight_map'");
  std::set<std::string> shards;
  for (const auto &[name, shard] : map->items()) {
    if (!shard.is_string() || shard.get<std::string>().find('/') != std::string::npos)
      index.refuseAsDamaged("the shard of " + quote(name) + " is not a file in the same folder");
    shards.insert(shard.get<std::string>());
  }
  Checkpoint tensors;
  for (const std::string &shard : shards) {
    std::string path =
        valueOf(support::findBeside(index.path, shard), "the shard " + quote(shard) + " ");
    Checkpoint part = readSafetensors(SourceFile(path));
    tensors.merge(part);
    if (!part.empty())
      index.refuseAsDamaged("two shards hold " + quote(part.begin()->first));
  }
  for (const auto &[name, shard] : map->items())
    if (!tensors.contains(name))
      index.refuseAsDamaged(quote(name) + " is not in " + quote(shard.get<std::string>()));
  return tensors;
}

} // namespace inlay::sources

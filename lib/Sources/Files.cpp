// Opens a source's files, and tells their kinds.
#include "Files.h"
#include "inlay/Runtime/Platform/Tools.h"

#include <nlohmann/json.hpp>

namespace inlay::sources {

SourceFile::SourceFile(const std::string &path)
    : path(path),
      mapping(std::make_shared<support::MappedFile>(valueOf(support::MappedFile::open(path)))),
      text(reinterpret_cast<const char *>(mapping->bytes().data()), mapping->bytes().size()),
      kind(support::identify(mapping->bytes())) {}

bool SourceFile::isSafetensors() const {
  return text.size() > 8 && text.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

bool SourceFile::isJson() const {
  size_t first = text.find_first_not_of("\xef\xbb\xbf \t\r\n");
  bool isUtf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
  return !isSafetensors() && (isUtf16 || (first != std::string_view::npos && text[first] == '{'));
}

std::string SourceFile::getSibling(const std::string &name) const {
  return (platform::toPath(path).parent_path() / platform::toPath(name)).string();
}

std::string_view SourceFile::slice(uint64_t offset, uint64_t size) const {
  if (offset > text.size() || size > text.size() - offset)
    refuseAsDamaged("it is cut short");
  return text.substr(offset, size);
}

void SourceFile::refuseAsDamaged(const std::string &why) const {
  refuse(quote(path) + " is damaged: " + why + "; copy or save it again");
}

template <typename Tree>
Tree readJson(const SourceFile &file) {
  if (!file.isJson())
    refuse(support::wrongKindOfFile(file.path, file.mapping->bytes(), "a JSON object").message);
  if (file.text.substr(0, 4).find('\0') != std::string_view::npos)
    refuse(quote(file.path) + " is in UTF-16; save it as UTF-8");
  // Limits depth and length: the JSON library copies values recursively, and compares each key or
  // object with all earlier ones.
  size_t entries = 0;
  auto limit = [&](int depth, Tree::parse_event_t event, Tree &) {
    if (depth > 32)
      file.refuseAsDamaged("its JSON is nested too deeply");
    entries += event == Tree::parse_event_t::key || event == Tree::parse_event_t::object_end;
    if (entries > 100'000)
      refuse(quote(file.path) + " has more than 100000 keys and objects");
    return true;
  };
  try {
    return Tree::parse(file.text, limit);
  } catch (const nlohmann::json::exception &error) {
    std::string_view why = error.what();
    refuse(quote(file.path) + " is not valid JSON:" + std::string(why.substr(why.find(']') + 1)));
  }
}

template Json readJson(const SourceFile &);
template nlohmann::json readJson(const SourceFile &);

Checkpoint readAnyCheckpoint(const SourceFile &file) {
  if (file.isSafetensors())
    return readSafetensors(file);
  if (file.kind == support::FileKind::Zip)
    return readNpz(file);
  if (file.isJson())
    return readShards(file);
  refuse(support::wrongKindOfFile(file.path, file.mapping->bytes(),
                                  "an ONNX model, a .safetensors checkpoint or an .npz file")
             .message);
}

support::Result<Checkpoint> readCheckpoint(const std::string &path) {
  return catchRefusal([&] { return readAnyCheckpoint(SourceFile(path)); });
}

} // namespace inlay::sources

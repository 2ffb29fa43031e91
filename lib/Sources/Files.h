// The readers of each kind of file. Their refusals name the file.
#pragma once

#include "Refusal.h"
#include "inlay/Sources/Checkpoint.h"

#include <nlohmann/json_fwd.hpp>

namespace inlay::sources {

/// The order of keys matters to an adapter's patterns.
using Json = nlohmann::ordered_json;

struct SourceFile {
  explicit SourceFile(const std::string &path);

  bool isSafetensors() const;
  bool isJson() const;
  /// The path of a file in the same folder.
  std::string getSibling(const std::string &name) const;
  /// A part of the file, which must lie inside it.
  std::string_view slice(uint64_t offset, uint64_t size) const;
  [[noreturn]] void refuseAsDamaged(const std::string &why) const;

  std::string path;
  std::shared_ptr<const support::MappedFile> mapping;
  std::string_view text;
  support::FileKind kind;
};

/// The file must hold an object. `Json` searches its keys one by one, so a large index is read as
/// `nlohmann::json`.
template <typename Tree = Json>
Tree readJson(const SourceFile &file);
Checkpoint readSafetensors(const SourceFile &file);
Checkpoint readShards(const SourceFile &index);
Checkpoint readNpz(const SourceFile &file);
Checkpoint readAnyCheckpoint(const SourceFile &file);

} // namespace inlay::sources

// Tells what a file really is from its first bytes. The runtime uses it too, so it has no library.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace inlay::support {

using Bytes = std::span<const uint8_t>;

inline Bytes asBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t *>(text.data()), text.size()};
}

inline constexpr std::string_view inlayMagic = "\x89INLAY\r\n";
inline constexpr std::string_view npyMagic = "\x93NUMPY";

enum class FileKind : uint8_t {
  Unknown,
  Empty,
  GitLfsPointer,
  WebPage,
  Inlay,
  /// Protocol buffers have no magic number: this is a guess from the usual first field.
  Onnx,
  TfLite,
  Npy,
  Zip,
  Gzip,
  Hdf5,
  Gguf,
  Safetensors,
  Elf,
  Picture,
  Text
};

inline FileKind identify(Bytes bytes) {
  auto has = [&](std::string_view text, size_t at = 0) {
    return bytes.size() >= at + text.size() &&
           std::memcmp(bytes.data() + at, text.data(), text.size()) == 0;
  };
  if (bytes.empty())
    return FileKind::Empty;
  if (has("version https://git-lfs"))
    return FileKind::GitLfsPointer;
  if (has("<!DOCTYPE") || has("<!doctype") || has("<html"))
    return FileKind::WebPage;
  if (has(inlayMagic))
    return FileKind::Inlay;
  if (has(npyMagic))
    return FileKind::Npy;
  if (has("TFL3", 4))
    return FileKind::TfLite;
  if (has("PK\x03\x04"))
    return FileKind::Zip;
  if (has("\x1f\x8b\x08"))
    return FileKind::Gzip;
  if (has("\x89HDF"))
    return FileKind::Hdf5;
  if (has("GGUF"))
    return FileKind::Gguf;
  if (has("\177ELF"))
    return FileKind::Elf;
  if (has("\x89PNG") || has("\xff\xd8\xff"))
    return FileKind::Picture;
  if (has({"\0\0\0\0{\"", 6}, 4))
    return FileKind::Safetensors;
  // ir_version, then the producer's name, the graph or the operator sets.
  if (has("\x08") && (has("\x12", 2) || has(":", 2) || has("B", 2)) && bytes[1] < 32)
    return FileKind::Onnx;
  Bytes start = bytes.first(std::min<size_t>(bytes.size(), 256));
  auto isText = [](uint8_t c) { return c >= ' ' || c == '\n' || c == '\r' || c == '\t'; };
  return std::ranges::all_of(start, isText) ? FileKind::Text : FileKind::Unknown;
}

/// Completes "it is ...", with the remedy where that is the same whatever was expected.
inline const char *describe(FileKind kind) {
  switch (kind) {
  case FileKind::Empty:
    return "empty; copy or download it again";
  case FileKind::GitLfsPointer:
    return "a Git LFS pointer; fetch the real file with `git lfs pull`";
  case FileKind::WebPage:
    return "a web page; download the file itself, not the page about it";
  case FileKind::Inlay:
    return "a compiled Inlay file";
  case FileKind::Onnx:
    return "an ONNX file";
  case FileKind::TfLite:
    return "a TFLite model";
  case FileKind::Npy:
    return "a NumPy array";
  case FileKind::Zip:
    return "a zip archive, such as a PyTorch checkpoint or an .npz file";
  case FileKind::Gzip:
    return "compressed with gzip; unpack it first";
  case FileKind::Hdf5:
    return "an HDF5 file, such as a Keras model";
  case FileKind::Gguf:
    return "a GGUF model";
  case FileKind::Safetensors:
    return "a safetensors checkpoint";
  case FileKind::Elf:
    return "a program or a shared library";
  case FileKind::Picture:
    return "a picture";
  case FileKind::Text:
    return "text";
  case FileKind::Unknown:
    break;
  }
  return "of an unknown kind";
}

} // namespace inlay::support

// A temporary folder, and checks of results, for the unit tests.
#pragma once

#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/Support/File.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

namespace inlay::test {

template <typename T>
T valueOf(support::Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  return std::move(*result);
}

template <typename T>
std::string errorOf(const support::Result<T> &result) {
  return result ? "(no error)" : result.error().message;
}

inline std::string readFile(const std::string &path) {
  std::ifstream file(platform::toPath(path), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class Scratch {
public:
  Scratch() {
    do {
      folder = testing::TempDir() + "inlay-" + std::to_string(std::random_device()());
    } while (!std::filesystem::create_directory(folder));
  }
  Scratch(const Scratch &) = delete;
  ~Scratch() { std::filesystem::remove_all(folder); }

  std::string operator/(const std::string &name) const { return folder + "/" + name; }
  long countFiles() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }

  template <typename Content = std::string>
  std::string write(const std::string &name, const Content &content) const {
    std::filesystem::path path = platform::toPath(*this / name);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << std::string(content.begin(), content.end());
    return path.string();
  }

private:
  std::string folder;
};

inline const std::string lfsPointer =
    "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";

} // namespace inlay::test

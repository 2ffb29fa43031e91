// A tool's process and paths on Windows.
#include "inlay/Runtime/Platform/Tools.h"

#include "Win32.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

#include <cerrno>
#include <cstdio>
#include <vector>

namespace fs = std::filesystem;

namespace inlay::platform {

static std::string toUtf8(const wchar_t *text) {
  std::string bytes(WideCharToMultiByte(CP_UTF8, 0, text, -1, nullptr, 0, nullptr, nullptr), '\0');
  WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes.data(), int(bytes.size()), nullptr, nullptr);
  bytes.pop_back();
  return bytes;
}

void prepareTool(int &argc, char **&argv) {
  // Those that main gets are in the system's code page, which lacks most characters.
  static std::vector<std::string> arguments;
  static std::vector<char *> pointers;
  wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &argc);
  arguments.reserve(argc);
  for (const wchar_t *argument : std::span(wide, argc))
    arguments.push_back(toUtf8(argument));
  LocalFree(static_cast<void *>(wide));
  pointers.reserve(argc + 1);
  for (std::string &argument : arguments)
    pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  argv = pointers.data();

  // The console outlives the process.
  static UINT codePage = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] {
    std::fflush(stdout);
    SetConsoleOutputCP(codePage);
  });
  for (std::FILE *stream : {stdout, stderr})
    _setmode(_fileno(stream), _O_BINARY);
}

// The C++ library of mingw-w64 knows neither symbolic links nor junctions.
fs::path findRealPath(const fs::path &path, std::error_code &problem) {
  File file;
  file.handle = openPath(WidePath(path.string().c_str()).text, 0,
                         FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_EXISTING);
  std::wstring real(32768, L'\0');
  DWORD length = file.handle == noHandle ? 0
                                         : GetFinalPathNameByHandleW(toNative(file.handle),
                                                                     real.data(), real.size(), 0);
  if (file.handle == noHandle || !checkCall(length != 0)) {
    problem = {errno, std::generic_category()};
    return {};
  }
  problem.clear();
  real.resize(length);
  // It starts with \\?\C: or \\?\UNC\server.
  return real.starts_with(L"\\\\?\\UNC\\") ? L'\\' + real.substr(7) : real.substr(4);
}

fs::path followLinks(fs::path path) {
  std::error_code missing;
  fs::path real = findRealPath(path, missing);
  return missing ? std::move(path) : std::move(real);
}

// Windows has no brackets in its patterns.
bool matchesAnyFile(const std::string &) { return false; }

bool isReservedInFileName(std::string_view name, size_t at) {
  std::string stem(name.substr(0, name.find('.')));
  CharLowerA(stem.data());
  bool isPort = stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) &&
                stem[3] >= '0' && stem[3] <= '9';
  bool isDevice = isPort || stem == "con" || stem == "prn" || stem == "aux" || stem == "nul";
  return (at == 0 && isDevice) || uint8_t(name[at]) < ' ' ||
         std::string_view("/\\:*?\"<>|").find(name[at]) != std::string_view::npos;
}

} // namespace inlay::platform

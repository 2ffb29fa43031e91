// What Linux says of the CPUs: their features, and how many of them the process may use.
#include "inlay/Runtime/Platform/Cpu.h"

#include "Cgroups.h"
#include "inlay/Runtime/Platform/Threads.h"
#include "inlay/abi.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace inlay::platform {

// Signal handlers leave the red zone alone. Android keeps its shadow call stack in x18.
uint32_t getRequiredGuarantees() {
#if defined(__ANDROID__) && defined(__aarch64__)
  return INLAY_ABI_RESERVES_X18;
#else
  return 0;
#endif
}

#if defined(__aarch64__)
bool hasArmFeature(std::string_view name) {
  return (name == "dotprod" && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) ||
         (name == "i8mm" && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0);
}
#endif

/// Leaves a string in `text`, which is empty if the file cannot be read.
static char *readText(const char *folder, const char *name, std::span<char> text) {
  char path[PATH_MAX];
  bool fits = std::snprintf(path, sizeof(path), "%s%s", folder, name) < PATH_MAX;
  int descriptor = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  ssize_t count = 0;
  if (descriptor >= 0) {
    count = read(descriptor, text.data(), text.size() - 1);
    close(descriptor);
  }
  text[std::max<ssize_t>(count, 0)] = 0;
  return text.data();
}

/// No limit is spelled "max" in version 2, and -1 in version 1.
static size_t readQuota(const char *folder, bool isVersion2) {
  char text[64], *rest = nullptr;
  long quota =
      std::strtol(readText(folder, isVersion2 ? "/cpu.max" : "/cpu.cfs_quota_us", text), &rest, 10);
  if (quota <= 0)
    return SIZE_MAX;
  long period =
      std::strtol(isVersion2 ? rest : readText(folder, "/cpu.cfs_period_us", text), nullptr, 10);
  return period > 0 ? (quota - 1) / period + 1 : SIZE_MAX;
}

static bool hasCpuController(char *controllers) {
  while (const char *name = strsep(&controllers, ","))
    if (std::strcmp(name, "cpu") == 0)
      return true;
  return false;
}

size_t getCgroupCpus(const char *membership, const char *root) {
  char text[4096], folder[PATH_MAX];
  size_t cpus = SIZE_MAX;
  char *lines = readText(membership, "", text);
  // Each line is ID:CONTROLLERS:PATH.
  while (char *path = strsep(&lines, "\n")) {
    strsep(&path, ":");
    char *controllers = strsep(&path, ":");
    if (!path)
      continue;
    bool isVersion2 = *controllers == 0;
    if (!isVersion2 && !hasCpuController(controllers))
      continue;
    // Try each ancestor too. In a container, only the root of the path may exist.
    for (char *end = path + std::strlen(path); end; end = std::strrchr(path, '/')) {
      *end = 0;
      std::snprintf(folder, sizeof(folder), "%s%s%s", root, isVersion2 ? "" : "/cpu", path);
      cpus = std::min(cpus, readQuota(folder, isVersion2));
    }
  }
  return cpus;
}

size_t getUsableCpus() {
  cpu_set_t mask;
  long cpus = sched_getaffinity(0, sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask)
                                                             : sysconf(_SC_NPROCESSORS_ONLN);
  return std::min<size_t>(std::max(cpus, 1L), getCgroupCpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}

} // namespace inlay::platform

// The CPU quota of a container.
#pragma once

#include <cstddef>

namespace inlay::platform {

/// The tightest quota, in whole CPUs, of the cgroups that `membership` (as /proc/self/cgroup) names
/// under `root`, and of their ancestors. SIZE_MAX if there is none.
size_t getCgroupCpus(const char *membership, const char *root);

} // namespace inlay::platform

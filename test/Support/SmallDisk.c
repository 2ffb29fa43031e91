/* Preloaded into a tool, it leaves the folder INLAY_DISK_FOLDER room for INLAY_DISK_BYTES. The
 * write after those fails as on a full disk; or, if INLAY_DISK_KILLS is set, the tool dies in it.
 */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int isInFolder(int descriptor, const char *folder) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof(path) - 1) > 0 && strncmp(path, folder, strlen(folder)) == 0;
}

ssize_t write(int descriptor, const void *data, size_t bytes) {
  static size_t used;
  const char *folder = getenv("INLAY_DISK_FOLDER"), *capacity = getenv("INLAY_DISK_BYTES");
  if (folder && capacity && isInFolder(descriptor, folder)) {
    size_t room = strtoul(capacity, NULL, 10) - used;
    if (room == 0) {
      if (getenv("INLAY_DISK_KILLS"))
        raise(SIGKILL);
      errno = ENOSPC;
      return -1;
    }
    bytes = bytes < room ? bytes : room;
    used += bytes;
  }
  return syscall(SYS_write, descriptor, data, bytes);
}

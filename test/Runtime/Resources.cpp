// The linker's --wrap sends the calls of the runtime and of the tests here.
#include "Resources.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace inlay::test {
namespace {

struct Books {
  std::mutex mutex;
  std::map<void *, size_t> blocks;
  Resources held;
  std::optional<size_t> granted;
  bool shortageLasts = false;
  std::optional<Need> refused;

  bool refuses(Need need) {
    if (!granted)
      return false;
    if (*granted != 0) {
      --*granted;
      return false;
    }
    if (!shortageLasts)
      granted.reset();
    refused = refused.value_or(need);
    errno = ENOMEM;
    return true;
  }
};

/// Never destroyed, since `free` is called before and after main.
Books &getBooks() {
  static auto *books = new Books;
  return *books;
}

/// Where the C++ library is linked statically, the books' own memory is freed through here too.
thread_local bool isInBooks = false;

template <typename Use>
auto withBooks(Use use) {
  std::scoped_lock lock(getBooks().mutex);
  isInBooks = true;
  std::unique_ptr<bool, void (*)(bool *)> leave(&isInBooks, [](bool *flag) { *flag = false; });
  return use(getBooks());
}

bool refuses(Need need) {
  return withBooks([&](Books &books) { return books.refuses(need); });
}

void addTo(size_t Resources::*count, ptrdiff_t change) {
  withBooks([&](Books &books) { books.held.*count += change; });
}

ptrdiff_t roundToPages(size_t bytes) {
  size_t page = sysconf(_SC_PAGESIZE);
  return ptrdiff_t((bytes + page - 1) / page * page);
}

} // namespace

Resources countResources() {
  size_t descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  return withBooks([&](Books &books) {
    books.held.blocks = books.blocks.size();
    books.held.descriptors = descriptors;
    return books.held;
  });
}

void PrintTo(const Resources &resources, std::ostream *out) {
  *out << resources.blocks << " blocks of " << resources.blockBytes << " bytes, "
       << resources.mappedBytes << " mapped bytes, " << resources.threads << " threads, "
       << resources.descriptors << " descriptors";
}

void beginShortage(size_t granted, bool lasts) {
  withBooks([&](Books &books) {
    books.granted = granted;
    books.shortageLasts = lasts;
  });
}

std::optional<Need> endShortage() {
  return withBooks([](Books &books) {
    books.granted.reset();
    return std::exchange(books.refused, std::nullopt);
  });
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

decltype(aligned_alloc) __real_aligned_alloc;
decltype(free) __real_free;
decltype(mmap) __real_mmap;
decltype(munmap) __real_munmap;
decltype(mprotect) __real_mprotect;
decltype(pthread_create) __real_pthread_create;
decltype(pthread_join) __real_pthread_join;

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  if (refuses(Need::Block))
    return nullptr;
  void *block = __real_aligned_alloc(alignment, bytes);
  withBooks([&](Books &books) { books.held.blockBytes += books.blocks[block] = bytes; });
  return block;
}

void __wrap_free(void *block) {
  if (!isInBooks)
    withBooks([&](Books &books) {
      if (auto found = books.blocks.extract(block))
        books.held.blockBytes -= found.mapped();
    });
  __real_free(block);
}

void *__wrap_mmap(void *address, size_t bytes, int protect, int flags, int fd, off_t offset) {
  if (refuses(Need::Mapping))
    return MAP_FAILED;
  void *start = __real_mmap(address, bytes, protect, flags, fd, offset);
  if (start != MAP_FAILED)
    addTo(&Resources::mappedBytes, roundToPages(bytes));
  return start;
}

int __wrap_munmap(void *start, size_t bytes) {
  addTo(&Resources::mappedBytes, -roundToPages(bytes));
  return __real_munmap(start, bytes);
}

int __wrap_mprotect(void *start, size_t bytes, int protect) {
  return refuses(Need::Protection) ? -1 : __real_mprotect(start, bytes, protect);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*enter)(void *), void *argument) {
  int error =
      refuses(Need::Thread) ? EAGAIN : __real_pthread_create(thread, attributes, enter, argument);
  addTo(&Resources::threads, error == 0 ? 1 : 0);
  return error;
}

int __wrap_pthread_join(pthread_t thread, void **result) {
  addTo(&Resources::threads, -1);
  return __real_pthread_join(thread, result);
}

} // extern "C"
// NOLINTEND(readability-identifier-naming)

} // namespace inlay::test

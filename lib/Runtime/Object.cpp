// The table of handles. It is static, since it outlives every allocator; unused slots cost no
// pages.
#include "Object.h"

namespace inlay::runtime {
namespace {

constexpr unsigned indexBits = 16;
constexpr uint32_t slotCount = 1 << indexBits;

struct Slot {
  Object *object;
  /// Counts the uses of this slot, to detect stale handles. A handle has 48 bits of it, more than a
  /// process can use up.
  uint64_t generation;
  /// The next free slot plus one, or 0.
  uint32_t nextFree;
};

Slot slots[slotCount];
uint32_t slotsEverUsed, firstFree;
Mutex mutex;

} // namespace

GlobalLock::GlobalLock() : Lock(runtime::mutex) {}

const char *getKindName(Kind kind) {
  static constexpr const char *names[] = {"internal object", "context",      "graph",  "execution",
                                          "thread pool",     "profile",      "signal", "section",
                                          "metadata object", "memory object"};
  return names[size_t(kind)];
}

void *addHandle(Object &object) {
  // A forked child must not inherit the lock as held by a thread that it does not have.
  platform::holdDuringFork(mutex);
  GlobalLock lock;
  if (firstFree == 0 && slotsEverUsed == slotCount) {
    fail(INLAY_ERROR_MEM_ALLOC, "all %u handles are in use; free some", slotCount);
    return nullptr;
  }
  uint32_t index = firstFree != 0 ? firstFree - 1 : slotsEverUsed++;
  Slot &slot = slots[index];
  firstFree = slot.nextFree;
  slot = {&object, slot.generation + 1, 0};
  object.retain();
  return reinterpret_cast<void *>(slot.generation << indexBits | index);
}

static Slot *findSlot(const void *handle, Kind kind) {
  auto bits = reinterpret_cast<uintptr_t>(handle);
  Slot &slot = slots[bits % slotCount];
  const char *name = getKindName(kind);
  if (!handle)
    fail(INLAY_ERROR_INVALID_HANDLE, "the %s is NULL", name);
  else if (!slot.object || slot.generation != bits >> indexBits)
    fail(INLAY_ERROR_INVALID_HANDLE, "the %s has been freed, or never was a handle", name);
  else if (slot.object->kind != kind)
    fail(INLAY_ERROR_INVALID_HANDLE, "the %s is a handle of another type: %s", name,
         getKindName(slot.object->kind));
  else
    return &slot;
  return nullptr;
}

Object *lookUpHandle(const void *handle, Kind kind) {
  GlobalLock lock;
  Slot *slot = findSlot(handle, kind);
  if (!slot)
    return nullptr;
  slot->object->retain();
  return slot->object;
}

InlayStatus freeHandle(const void *handle, Kind kind) {
  Object *object = nullptr;
  {
    GlobalLock lock;
    Slot *slot = findSlot(handle, kind);
    if (!slot)
      return INLAY_ERROR_INVALID_HANDLE;
    object = std::exchange(slot->object, nullptr);
    slot->nextFree = std::exchange(firstFree, slot - slots + 1);
  }
  // Outside the lock, since a destructor may free other handles or wait for threads.
  object->release();
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime

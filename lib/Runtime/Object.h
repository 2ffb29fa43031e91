// Reference-counted objects, and the table of handles through which callers name them.
#pragma once

#include "Memory.h"
#include "inlay/Runtime/Platform/Threads.h"

#include <atomic>
#include <new>

namespace inlay::runtime {

/// An internal object never gets a handle.
enum class Kind : uint8_t {
  Internal,
  Context,
  Graph,
  Execution,
  ThreadPool,
  Profile,
  Signal,
  Section,
  Metadata,
  Memory
};

using platform::Mutex;

class Lock {
public:
  explicit Lock(Mutex &newMutex) : mutex(newMutex) { mutex.lock(); }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;
  ~Lock() { mutex.unlock(); }

private:
  Mutex &mutex;
};

/// Guards the table of handles, and the active view of every graph. It is held for a few loads and
/// stores, and never while anything is freed. A forked child starts with it unlocked.
struct GlobalLock : Lock {
  GlobalLock();
};

/// A subclass has `static constexpr Kind objectKind`, and is made by Ref::create.
struct Object {
  InlayAllocator allocator = {};
  void (*destroy)(Object *) = nullptr;
  std::atomic<size_t> references = 1;
  Kind kind = Kind::Internal;
  /// For objects that serve one call at a time. See Exclusive.
  std::atomic<bool> inUse = false;

  void retain() { references.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (references.fetch_sub(1, std::memory_order_acq_rel) == 1)
      destroy(this);
  }
};

/// The table takes a reference of its own. Null, with the error text set, if it is full.
void *addHandle(Object &object);
/// Returns a new reference; or null, with the error text set.
Object *lookUpHandle(const void *handle, Kind kind);
InlayStatus freeHandle(const void *handle, Kind kind);
const char *getKindName(Kind kind);

template <typename T>
class Ref {
public:
  Ref() = default;
  Ref(const Ref &other) : object(other.object) {
    if (object)
      object->retain();
  }
  Ref &operator=(Ref other) {
    swap(other);
    return *this;
  }
  ~Ref() { adopt(nullptr); }

  /// Null means the default allocator.
  InlayStatus create(const InlayAllocator *given) {
    InlayAllocator allocator;
    INLAY_TRY(chooseAllocator(given, allocator));
    void *memory = allocate(allocator, sizeof(T), cacheLine);
    if (!memory)
      return INLAY_ERROR_MEM_ALLOC;
    adopt(new (memory) T);
    object->allocator = allocator;
    object->kind = T::objectKind;
    object->destroy = [](Object *dead) {
      InlayAllocator from = dead->allocator;
      T *whole = static_cast<T *>(dead);
      whole->~T();
      from.release(from.user, whole, sizeof(T));
    };
    return INLAY_SUCCESS;
  }

  InlayStatus lookUp(const void *handle) {
    adopt(static_cast<T *>(lookUpHandle(handle, T::objectKind)));
    return object ? INLAY_SUCCESS : INLAY_ERROR_INVALID_HANDLE;
  }

  void swap(Ref &other) noexcept { std::swap(object, other.object); }

  template <typename Handle>
  InlayStatus publish(Handle *handle) const {
    *handle = static_cast<Handle>(addHandle(*object));
    return *handle ? INLAY_SUCCESS : INLAY_ERROR_MEM_ALLOC;
  }

  T *get() const { return object; }
  T *operator->() const { return object; }
  T &operator*() const { return *object; }

private:
  void adopt(T *other) {
    if (T *old = std::exchange(object, other))
      old->release();
  }

  T *object = nullptr;
};

/// A reference that keeps other calls from using the object.
template <typename T>
class Exclusive {
public:
  ~Exclusive() {
    if (held)
      held->inUse.store(false, std::memory_order_release);
  }

  InlayStatus lookUp(const void *handle) {
    INLAY_TRY(reference.lookUp(handle));
    if (reference->inUse.exchange(true, std::memory_order_acquire))
      return fail(T::objectKind == Kind::Signal ? INLAY_ERROR_SIGNAL_IN_USE : INLAY_ERROR_IN_USE,
                  "another call is using the %s; give each thread its own",
                  getKindName(T::objectKind));
    held = reference.get();
    return INLAY_SUCCESS;
  }

  T *get() const { return held; }
  T *operator->() const { return held; }

private:
  Ref<T> reference;
  T *held = nullptr;
};

} // namespace inlay::runtime

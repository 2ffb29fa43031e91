// A context: loaded binaries, a thread pool, and what is active for each graph.
#pragma once

#include "Call.h"
#include "Trust.h"

namespace inlay::runtime {

/// Immutable: adding a binary makes a new list, so a call can keep the one that it started with.
struct GraphList : Object {
  static constexpr Kind objectKind = Kind::Internal;
  /// A binary's graphs lie together, in their own order.
  Array<Ref<Graph>> graphs;
};

struct Context : Object {
  static constexpr Kind objectKind = Kind::Context;

  ~Context();
  InlayStatus create(const InlayContextOptions &options);
  InlayStatus add(const Source &source);
  Ref<GraphList> getList() const;

  InlayContext handle = nullptr;
  bool isAuthoring = false, verifyAll = false;
  /// What generated code must keep to.
  uint32_t guarantees = 0;
  Ref<ThreadPool> pool;
  Trust trust;
  /// Held while changing the list or a graph, or while relying on neither changing. Executions
  /// never wait for it: they read under the GlobalLock, which a writer takes only to swap pointers.
  Mutex changing;

private:
  InlayStatus addImage(const Ref<Image> &image, Ref<GraphList> &grown) const;
  InlayStatus publish(Ref<GraphList> &grown);

  Ref<GraphList> list;
};

/// The arguments that the update functions of the C API share. Call the methods in the order in
/// which they are declared, which is the order in which errors are reported.
struct Request {
  InlayStatus open(InlayContext handle);
  InlayStatus requireAuthoring() const;
  /// Each may be null. A bad handle is reported as INLAY_ERROR_INVALID_ARGUMENT.
  InlayStatus select(InlayGraph graph, InlayProfile profile = nullptr,
                     InlaySignal signal = nullptr);

  // These two need `context->changing` to be held.

  /// Copies the active view of each graph in `all`.
  InlayStatus copyActive(Array<View> &views) const;
  /// Makes these views active for the selected graphs, atomically, and leaves the old ones in
  /// `views`.
  void activate(std::span<View> views) const;

  Ref<Context> context;
  Ref<GraphList> list;
  std::span<const Ref<Graph>> all, selected;
  bool namesGraph = false;
  Call call;
};

/// `access` is INLAY_PROTECT_READ or INLAY_PROTECT_WRITE. A bad handle is reported as
/// INLAY_ERROR_INVALID_ARGUMENT.
InlayStatus readBuffer(const InlayBuffer *given, int access, Source &source);
/// Converts the C API's type, and ignores its flags.
InlayStatus readSectionType(InlaySectionType given, format::SectionType &type);

} // namespace inlay::runtime

// A context: loaded binaries, a thread pool, and what is active for each graph.
#pragma once

#include "Call.h"

namespace inlay::runtime {

/// Adding a binary makes a new one, so a call can keep the list that it started with.
struct GraphList : Object {
  static constexpr Kind objectKind = Kind::Internal;
  /// A binary's graphs lie together, in their own order.
  Array<Ref<Graph>> graphs;
};

struct Context : Object {
  static constexpr Kind objectKind = Kind::Context;

  ~Context();
  InlayStatus create(const InlayContextOptions &options);
  /// Adds the binary at `path`, or `buffer` if that is null.
  InlayStatus add(const char *path, const Region &buffer);
  Ref<GraphList> getList() const;

  InlayContext handle = nullptr;
  bool isAuthoring = false, verifyAll = false;
  Ref<ThreadPool> pool;
  /// Held by whoever changes the list or a graph, or must see none change. Executions never wait
  /// for it: they read under the GlobalLock, which a change takes only to swap.
  Mutex changing;

private:
  InlayStatus addImage(const Ref<Image> &image, Ref<GraphList> &grown) const;
  InlayStatus publish(Ref<GraphList> &grown);

  Ref<GraphList> list;
};

/// The arguments that the calls for updates share. Their checks go in the order of the methods.
struct Request {
  InlayStatus open(InlayContext handle);
  InlayStatus requireAuthoring() const;
  /// Each may be null. A bad handle here is a wrong argument.
  InlayStatus select(InlayGraph graph, InlayProfile profile = nullptr,
                     InlaySignal signal = nullptr);

  // These two need `context->changing` to be held.

  /// What is active, for each graph of `all`.
  InlayStatus copyActive(Array<View> &views) const;
  /// Makes these active for the selected graphs, at one instant, and leaves the old ones in
  /// `views`.
  void activate(std::span<View> views) const;

  Ref<Context> context;
  Ref<GraphList> list;
  std::span<const Ref<Graph>> all, selected;
  bool namesGraph = false;
  Call call;
};

/// `access` is PROT_READ or PROT_WRITE. A bad handle here is a wrong argument.
InlayStatus readBuffer(const InlayBuffer *given, int access, Region &region);
/// Without INLAY_SECTION_PORTABLE.
InlayStatus readSectionType(InlaySectionType given, format::SectionType &type);

} // namespace inlay::runtime

// Sorts each body depth first. Only the nesting of graphs recurses, which the parser has limited.
#include "NodeOrder.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace inlay::onnx {
namespace {

using Names = std::vector<std::string_view>;

/// The names that a node reads, also in its graphs; or those that a graph takes from outside.
struct Reads {
  /// Those that an output depends on, and all of them.
  Names needed, all;
  /// A graph that is handed to a function may read any name in it.
  bool isOpenEnded = false;
};

void append(Names &to, const Names &names) { to.insert(to.end(), names.begin(), names.end()); }

class Body;
Reads orderGraph(const std::shared_ptr<const Graph> &graph, const Body *outer);

/// The nodes of one graph or function.
class Body {
public:
  /// `given` are its inputs and initializers.
  Body(std::vector<Node> &nodes, const Names &given, const Body *outer)
      : nodes(nodes), outer(outer), seen(given.begin(), given.end()) {
    seen.insert("");
    for (size_t at = 0; at < nodes.size(); ++at)
      for (std::string_view output : nodes[at].outputs)
        if (!output.empty())
          makers[output].push_back(at);
  }

  Reads order(const Names &outputs) {
    for (const Node &node : nodes) {
      reads.push_back(readNode(node));
      for (std::string_view name : reads.back().all)
        noteRead(name);
      captured.isOpenEnded |= reads.back().isOpenEnded;
      seen.insert(node.outputs.begin(), node.outputs.end());
    }
    for (std::string_view name : outputs)
      noteRead(name);
    markUnused(outputs);
    if (!isInOrder)
      sort();
    return std::move(captured);
  }

private:
  Reads readNode(const Node &node) const {
    Reads result = {node.inputs, node.inputs};
    for (const Attribute &attribute : node.attributes) {
      result.isOpenEnded |=
          !attribute.reference.empty() &&
          (attribute.kind == Attribute::Kind::Graph || attribute.kind == Attribute::Kind::Other);
      Reads inner = orderGraph(attribute.graph, this);
      append(result.needed, inner.needed);
      append(result.all, inner.all);
      result.isOpenEnded |= inner.isOpenEnded;
    }
    return result;
  }

  bool hasSeen(std::string_view name) const {
    return seen.contains(name) || (outer && outer->hasSeen(name));
  }

  /// A name that is read here before it is made is the one from outside, if there is such a one.
  void noteRead(std::string_view name) {
    if (seen.contains(name))
      return;
    if (makers.contains(name) && !hasSeen(name))
      isInOrder = false;
    else if (outside.insert(name).second)
      captured.all.push_back(name);
  }

  /// Several, if the name is defined twice. All count, so that the importer refuses that.
  const std::vector<size_t> &findMakers(std::string_view name) const {
    static const std::vector<size_t> none;
    auto found = makers.find(name);
    return found == makers.end() ? none : found->second;
  }

  void markUnused(Names wanted) {
    for (Node &node : nodes)
      node.isUnused = !captured.isOpenEnded;
    std::unordered_set<std::string_view> done;
    while (!wanted.empty()) {
      std::string_view name = wanted.back();
      wanted.pop_back();
      if (!done.insert(name).second)
        continue;
      if (outside.contains(name))
        captured.needed.push_back(name);
      for (size_t maker : findMakers(name))
        if (std::exchange(nodes[maker].isUnused, false))
          append(wanted, reads[maker].needed);
    }
    if (captured.isOpenEnded)
      captured.needed = captured.all;
  }

  /// An unused node of a subgraph must not close a cycle, so only what is needed decides the order.
  void sort() {
    enum class State : uint8_t { Waiting, Entered, Placed };
    std::vector<State> states(nodes.size(), State::Waiting);
    std::vector<Node> sorted;
    // Each has a node, and the number of its reads that are done.
    std::vector<std::pair<size_t, size_t>> stack;
    auto enter = [&](size_t node) {
      if (states[node] != State::Waiting)
        return;
      states[node] = State::Entered;
      stack.emplace_back(node, 0);
    };
    for (size_t root = 0; root < nodes.size(); ++root) {
      for (enter(root); !stack.empty();) {
        auto [at, done] = stack.back();
        const Names &names = captured.isOpenEnded ? reads[at].all : reads[at].needed;
        if (done == names.size()) {
          states[at] = State::Placed;
          sorted.push_back(std::move(nodes[at]));
          stack.pop_back();
          continue;
        }
        ++stack.back().second;
        const std::vector<size_t> &found = findMakers(names[done]);
        if (found.empty())
          continue;
        if (states[found.front()] == State::Entered)
          nodes[at].cyclicInput = names[done];
        enter(found.front());
      }
    }
    nodes = std::move(sorted);
  }

  std::vector<Node> &nodes;
  const Body *outer;
  /// `seen` has what is given, and what the nodes so far make.
  std::unordered_set<std::string_view> seen, outside;
  std::unordered_map<std::string_view, std::vector<size_t>> makers;
  /// For each node, in the file's order.
  std::vector<Reads> reads;
  Reads captured;
  bool isInOrder = true;
};

Reads orderGraph(Graph &graph, const Body *outer) {
  Names given, outputs;
  for (const ValueInfo &input : graph.inputs)
    given.push_back(input.name);
  for (const Tensor &initializer : graph.initializers)
    given.push_back(initializer.name);
  for (const ValueInfo &output : graph.outputs)
    outputs.push_back(output.name);
  return Body(graph.nodes, given, outer).order(outputs);
}

/// The parser has just made the graph, and nothing shares it yet.
Reads orderGraph(const std::shared_ptr<const Graph> &graph, const Body *outer) {
  return graph ? orderGraph(const_cast<Graph &>(*graph), outer) : Reads();
}

} // namespace

void orderNodes(Model &model) {
  orderGraph(model.graph, nullptr);
  for (Function &function : model.functions) {
    Body(function.nodes, function.inputs, nullptr).order(function.outputs);
    for (const Attribute &fallback : function.defaults)
      orderGraph(fallback.graph, nullptr);
  }
}

} // namespace inlay::onnx

// Operators that draw random numbers.
#include "Graph.h"

namespace inlay::tflite_import {
namespace {

/// Two seeds of 0 stand for none.
Value getKey(Node &node) {
  const auto &options = node.options<schema::RandomOptions>();
  std::optional<uint64_t> seed;
  if (options.seed() != 0 || options.seed2() != 0)
    seed = static_cast<uint64_t>(options.seed()) ^
           llvm::rotl(static_cast<uint64_t>(options.seed2()), 32);
  return node.graph.randomKeys.next(node, &node.source, seed);
}

LogicalResult importUniform(Node &node) {
  FailureOr<Shape> shape = node.readShape(0);
  return failed(shape)
             ? failure()
             : node.yield(drawUniform(node, getKey(node), *shape, node.builder.getF32Type()));
}

LogicalResult importNormal(Node &node) {
  FailureOr<Shape> shape = node.readShape(0);
  return failed(shape)
             ? failure()
             : node.yield(drawNormal(node, getKey(node), *shape, node.builder.getF32Type()));
}

LogicalResult importMultinomial(Node &node) {
  FailureOr<Shape> count = node.readSizes(1, "num_samples", 1);
  Type element = node.getOutputElement();
  if (failed(count) || !element || failed(node.checkRank(0, 2, 2)) ||
      failed(node.checkSizes(node[0].size(1), "the number of classes", 1)))
    return failure();
  if (!element.isInteger(32) && !element.isInteger(64))
    return node.refuse("its output must be int32 or int64");
  return node.yield(drawClasses(node, getKey(node), node[0], count->front(), element));
}

} // namespace

void addRandomOperators(OperatorTable &table) {
  table.add(Builtin::RANDOM_UNIFORM, importUniform);
  table.add(Builtin::RANDOM_STANDARD_NORMAL, importNormal);
  table.add(Builtin::MULTINOMIAL, importMultinomial);
}

} // namespace inlay::tflite_import

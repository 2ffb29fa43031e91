// Finds x / 2 * (1 + erf(x / sqrt(2))), however its factors are ordered and grouped.
#include "Matching.h"
#include "Raise.h"
#include "inlay/Dialect/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

namespace inlay {
namespace {

/// How deep the product may nest.
constexpr int maxDepth = 3;

/// A term that is `factor * (1 + erf(x / sqrt(2)))`.
struct Gate {
  Value term, x;
  double factor;
};

std::optional<Gate> matchGate(Value term) {
  for (auto [varying, fixed] : matchBinary<arith::AddFOp>(term)) {
    Scaled erf = matchScaled(varying).value_or(Scaled{varying, 1});
    std::optional<Scaled> argument = matchScaled(matchUnary<math::ErfOp>(erf.term));
    if (argument && getNumber(fixed) == erf.factor &&
        isNear(argument->factor, 1 / std::numbers::sqrt2, term))
      return Gate{term, argument->term, erf.factor};
  }
  return std::nullopt;
}

void findGates(Value product, int depth, SmallVectorImpl<Gate> &gates) {
  if (std::optional<Gate> gate = matchGate(product))
    gates.push_back(*gate);
  else if (std::optional<Scaled> scaled = matchScaled(product); scaled && depth > 0)
    findGates(scaled->term, depth - 1, gates);
  else if (depth > 0)
    for (const TermPair &factors : matchBinary<arith::MulFOp>(product))
      findGates(factors.first, depth - 1, gates);
}

/// A product of numbers, and of powers of a gate and its x.
struct Product {
  double factor = 1;
  int gates = 0, xs = 0;

  bool multiplyBy(Value term, const Gate &gate, int depth) {
    if (term == gate.x || term == gate.term) {
      ++(term == gate.x ? xs : gates);
      return true;
    }
    if (depth == 0)
      return false;
    if (std::optional<Scaled> scaled = matchScaled(term)) {
      factor *= scaled->factor;
      return multiplyBy(scaled->term, gate, depth - 1);
    }
    SmallVector<TermPair, 2> readings = matchBinary<arith::MulFOp>(term);
    return !readings.empty() && multiplyBy(readings.front().first, gate, depth - 1) &&
           multiplyBy(readings.front().second, gate, depth - 1);
  }
};

} // namespace

bool raiseGelu(MapOp root) {
  if (!hasWideFloats(root))
    return false;
  SmallVector<Gate> gates;
  findGates(root, maxDepth, gates);
  for (const Gate &gate : gates) {
    Product product;
    if (gate.x.getType() != root.getType() || !product.multiplyBy(root, gate, maxDepth) ||
        product.gates != 1 || product.xs != 1 || !isNear(product.factor * gate.factor, 0.5, root))
      continue;
    if (std::optional<Layer> layer = Layer::between(gate.x, root)) {
      OpBuilder builder(root);
      layer->replaceWith(
          buildMapOf<GeluOp>(builder, layer->getLoc(layer->getOps().front()), gate.x));
      return true;
    }
  }
  return false;
}

} // namespace inlay

// Norms of a sum: of a layer's result and a residual, or of a token's embeddings.
#include "../../Positions.h"
#include "../Normalization.h"
#include "../Quantization.h"
#include "Families.h"

namespace inlay::onnx_import {
namespace {

Norm readNorm(Node &node, int64_t rank, bool isCentered) {
  return {rank - 1, isCentered, node.getFloat("epsilon", 1e-12F)};
}

LogicalResult importSkipNorm(Node &node, bool isCentered) {
  size_t gain = 2, shift = isCentered ? 3 : noInput, bias = isCentered ? 4 : 3;
  if (failed(node.checkRank(0, 2, 3)) || failed(node.checkRank(1, 2, node[0].rank())) ||
      failed(node.checkBroadcastTo(1, node[0].shape())))
    return failure();
  for (size_t input : {gain, shift, bias})
    if (node.has(input) && failed(node.checkShape(input, node[0].shape().back())))
      return failure();
  // The bias is that of the layer before, whose kernel can add both.
  Value sum = node.add(node.has(bias) ? node.add(node[0], node.weight(bias)) : node[0], node[1]);
  Norm norm = readNorm(node, node[0].rank(), isCentered);
  Value result =
      norm.apply(node, sum, node.weight(gain), node.has(shift) ? node.weight(shift) : Value());
  auto [mean, inverse] =
      node.wants(1) || node.wants(2) ? norm.getStatistics(node, sum) : std::array<Tensor, 2>();
  node.outputs = {{result, node[0].type}, mean, inverse, {sum, node[0].type}};
  return success();
}

enum Input : uint8_t { Ids, SegmentIds, Words, Places, Segments, Gain, Shift, Mask, PlaceIds };

/// The quantized form has a scale for each of the five weights after the mask, and then their zero
/// points.
FailureOr<Value> toReal(Node &node, Input weight, Value stored) {
  if (isFloat(node[weight].type))
    return stored;
  size_t scale = Mask + 1 + (weight - Words), zero = scale + 5;
  if (!node.has(scale) || !node.has(zero))
    return node.refuse("'{0}' lacks its scale or zero point", node.source.inputs[weight]);
  return dequantize(node, weight, stored, {scale, zero});
}

FailureOr<Value> lookUp(Node &node, Input table, Value ids) {
  if (failed(node.checkRank(table, 2, 2)) ||
      failed(node.checkShape(table, {node[table].size(0), node[Gain].size(0)})))
    return failure();
  Value rows = node.map(ids, [&](const MapScope &x) {
    return convert(checkFromFront(x, x[0], node[table].size(0)), x[0].type());
  });
  Value all = isFloat(node[table].type) ? node[table].value : node.quantizedWeight(table);
  return toReal(node, table, buildGather(node.builder, node.loc, all, rows, 0));
}

FailureOr<Value> sumEmbeddings(Node &node, bool isQuantized) {
  Shape shape = node[Ids].shape();
  bool hasPlaceIds = !isQuantized && node.has(PlaceIds);
  if (node.has(SegmentIds) != node.has(Segments))
    return node.refuse("'segment_ids' must come with 'segment_embedding'");
  if ((node.has(Segments) && failed(node.checkShape(SegmentIds, shape))) ||
      (hasPlaceIds && failed(node.checkBroadcastTo(PlaceIds, shape))))
    return failure();
  Value places =
      hasPlaceIds ? node[PlaceIds].value : node.map(shape[1], {}, {}, [&](const MapScope &x) {
        return convert(x.index(0), node.builder.getI32Type());
      });
  FailureOr<Value> sum = lookUp(node, Words, node[Ids]);
  auto add = [&](Input table, Value ids) {
    FailureOr<Value> term = lookUp(node, table, ids);
    sum = failed(sum) || failed(term) ? FailureOr<Value>(failure()) : node.add(*sum, *term);
  };
  add(Places, places);
  if (node.has(Segments))
    add(Segments, node[SegmentIds]);
  return sum;
}

/// The number of ones in each row of the mask, or zeros if there is none.
Value countTokens(Node &node) {
  Type i32 = node.builder.getI32Type();
  Dim batch = node[Ids].size(0);
  if (!node.has(Mask))
    return node.broadcast(node.scalar(i32, 0), batch);
  Value ones = node.map(node[Mask].value, [&](const MapScope &x) {
    return convert(equal(x[0], 1).withSign(true), i32);
  });
  return node.reshape(node.reduce(ones, Combiner::Sum, 1), batch);
}

LogicalResult importEmbeddingNorm(Node &node, bool isQuantized) {
  // It only tells shape inference whether the second output is in use.
  node.ignore({"mask_index_type"});
  if (failed(node.checkRank(Ids, 2, 2)) || failed(node.checkRank(Gain, 1, 1)) ||
      failed(node.checkShape(Shift, node[Gain].shape())) ||
      (node.has(Mask) && failed(node.checkShape(Mask, node[Ids].shape()))))
    return failure();
  FailureOr<Value> sum = sumEmbeddings(node, isQuantized);
  FailureOr<Value> gain = toReal(node, Gain, node.quantizedWeight(Gain));
  FailureOr<Value> shift = toReal(node, Shift, node.quantizedWeight(Shift));
  if (failed(sum) || failed(gain) || failed(shift))
    return failure();
  DataType type = isQuantized ? DataType::Float : node[Words].type;
  node.outputs = {{readNorm(node, 3, true).apply(node, *sum, *gain, *shift), type},
                  {countTokens(node), DataType::Int32},
                  {*sum, type}};
  return success();
}

} // namespace

void addFusedNormOperators(OperatorTable &table) {
  table.add("com.microsoft.SkipLayerNormalization",
            [](Node &node) { return importSkipNorm(node, true); });
  table.add("com.microsoft.SkipSimplifiedLayerNormalization",
            [](Node &node) { return importSkipNorm(node, false); });
  table.add("com.microsoft.EmbedLayerNormalization",
            [](Node &node) { return importEmbeddingNorm(node, false); });
  table.add("com.microsoft.QEmbedLayerNormalization",
            [](Node &node) { return importEmbeddingNorm(node, true); });
}

} // namespace inlay::onnx_import

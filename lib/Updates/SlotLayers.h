// Finds the layers of a graph that can take a low-rank adapter.
#pragma once

#include "Globs.h"
#include "inlay/Dialect/Inlay/Ops.h"
#include "inlay/Model/Manifest.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay {

/// The uses of weights under one module path, or those of one weight that has no path.
struct SlotLayer {
  std::string path;
  NameList names;
  /// Why it can take no slot. If this is empty, the rest is set.
  std::string obstacle;
  /// The first site of its matrix.
  uint32_t site = 0;
  /// Several if the model calls the layer several times. Each may have its own copy of the matrix.
  SmallVector<MatmulOp, 1> products;
};

/// The real numbers that go into a linear layer, and those that come out.
struct LayerEnds {
  Value input, result;
};

/// For a product of floats, its own. One of integers has them if its input is quantized, and its
/// sums are multiplied by that scale and the matrix's, as dynamic quantization does.
std::optional<LayerEnds> findLayerEnds(MatmulOp product);

/// Expects the products to have their `inlay.site` still.
std::vector<SlotLayer> findSlotLayers(const reader::Manifest &manifest, func::FuncOp function);

} // namespace inlay

// Finds the layers of a graph that can take a low-rank adapter.
#include "SlotLayers.h"

#include "inlay/Model/Copies.h"
#include "inlay/Transforms/Matching.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"

namespace inlay {

static Value getOnlyUser(Value tensor) {
  auto map = tensor && tensor.hasOneUse() ? dyn_cast<MapOp>(*tensor.user_begin()) : nullptr;
  return map ? map.getResult() : Value();
}

std::optional<LayerEnds> findLayerEnds(MatmulOp product) {
  if (isa<FloatType>(product.getType().getElementType()))
    return LayerEnds{product.getLhs(), product};
  auto steps = product.getLhs().getDefiningOp<DequantizeOp>();
  auto source = steps ? steps.getInput().getDefiningOp<QuantizeOp>() : nullptr;
  Value sums = getOnlyUser(product), result = getOnlyUser(sums);
  if (!source || !result || matchUnary<arith::SIToFPOp>(sums) != product ||
      getShape(result) != getShape(product) || !getElementTypeOrSelf(result).isF32())
    return std::nullopt;
  for (auto [scaled, scales] : matchBinary<arith::MulFOp>(result))
    for (auto [ofInput, ofMatrix] : matchBinary<arith::MulFOp>(skipReshapes(scales)))
      if (scaled == sums && skipReshapes(ofInput) == skipReshapes(source.getScale()) &&
          skipReshapes(ofMatrix).getDefiningOp<WeightOp>())
        return LayerEnds{source.getInput(), result};
  return std::nullopt;
}

/// By the number of the site.
using ProductTable = std::map<int64_t, SmallVector<MatmulOp, 1>>;

static ProductTable findProducts(func::FuncOp function) {
  InlayDialect::SiteAttrHelper siteOf(function.getContext());
  ProductTable products;
  for (MatmulOp product : function.getOps<MatmulOp>())
    if (IntegerAttr site = siteOf.getAttr(product))
      products[site.getInt()].push_back(product);
  return products;
}

/// Sets the layer's site and products, or else says why it has none.
static StringRef locate(SlotLayer &layer, ArrayRef<uint32_t> sites,
                        const reader::Manifest &manifest, const ProductTable &products) {
  for (uint32_t number : sites) {
    const reader::Site &site = manifest.sites[number];
    if (!site.linear)
      continue;
    if (site.isFolded)
      return "the exporter has merged other weights into its matrix";
    auto found = products.find(number);
    if (found == products.end())
      return "no output depends on its product";
    if (!llvm::all_of(found->second, findLayerEnds))
      return "a MatMulInteger takes a slot only after DynamicQuantizeLinear, and if its result is "
             "cast and multiplied by the product of the two scales";
    if (layer.products.empty())
      layer.site = number;
    else if (!haveSameMatrix(manifest, manifest.sites[layer.site], site))
      return "several matrices have this path";
    llvm::append_range(layer.products, found->second);
  }
  return layer.products.empty() ? "only a MatMul or Gemm with a weight on its right takes a slot"
                                : "";
}

std::vector<SlotLayer> findSlotLayers(const reader::Manifest &manifest, func::FuncOp function) {
  llvm::MapVector<StringRef, SmallVector<uint32_t>> sitesOfPath;
  for (auto [number, site] : llvm::enumerate(manifest.sites))
    sitesOfPath[site.modulePath.empty() ? manifest.weights[site.weight].name : site.modulePath]
        .push_back(number);

  ProductTable products = findProducts(function);
  std::vector<SlotLayer> layers;
  for (const auto &[path, sites] : sitesOfPath) {
    SlotLayer &layer = layers.emplace_back();
    layer.path = path;
    layer.names = {layer.path};
    // The weight's aliases are left out, since they also name the other layers that share it.
    for (uint32_t number : sites) {
      const reader::Site &site = manifest.sites[number];
      if (site.linear)
        layer.names.push_back(manifest.weights[site.weight].name);
      for (const reader::CheckpointName &name : site.checkpointNames) {
        layer.names.push_back(name.name);
        if (name.part != 0)
          layer.names.push_back(StringRef(name.name).rsplit('.').first.str());
      }
    }
    layer.obstacle = locate(layer, sites, manifest, products);
  }
  return layers;
}

} // namespace inlay

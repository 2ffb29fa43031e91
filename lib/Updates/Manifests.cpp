// The manifest of a graph that was written as IR, and a manifest's form in a context binary.
#include "Manifests.h"

#include "Fingerprint.h"
#include "TensorBytes.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay {

using onnx::DataType;

static DataType getFloatDataType(Type element) {
  return element.isF16()    ? DataType::Float16
         : element.isBF16() ? DataType::BFloat16
         : element.isF32()  ? DataType::Float
         : element.isF64()  ? DataType::Double
                            : DataType::Undefined;
}

static FailureOr<onnx::TensorData> readWeight(WeightOp weight) {
  FailureOr<Pages> pages = readTensor(weight);
  if (failed(pages))
    return failure();
  onnx::TensorData data;
  data.storage = std::make_shared<std::string>(llvm::toStringRef(pages->getBytes()));
  data.bytes = *data.storage;
  return data;
}

/// Hashes the graph without its weights' names, files and values.
static void addStructure(Fingerprint &structure, func::FuncOp function) {
  OwningOpRef<func::FuncOp> bare = function.clone();
  bare->walk([](WeightOp weight) { weight.getProperties() = {}; });
  // The model id is defined on a text that does not have the sizes of attention's operand groups.
  // Without panels, which only kernel selection adds, the number of operands says the same.
  std::string text = printCode(*bare);
  for (StringRef sizes : {"operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0>, ",
                          "operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0>, "})
    text = llvm::join(llvm::to_vector(llvm::split(text, sizes)), "");
  structure.add(text);
}

/// Makes a linear layer of the site of each product that has `inlay.site`.
static LogicalResult addLinearLayers(reader::Manifest &manifest, func::FuncOp function) {
  InlayDialect::SiteAttrHelper siteOf(function.getContext());
  WalkResult walk = function.walk([&](MatmulOp product) -> WalkResult {
    IntegerAttr site = siteOf.getAttr(product);
    if (!site)
      return WalkResult::advance();
    auto matrix = product.getRhs().getDefiningOp<WeightOp>();
    if (!matrix || matrix.getSiteAttr() != site || getRank(matrix) != 2 || product.getEncoding())
      return product.emitOpError()
             << "must multiply by the matrix of site " << site.getInt() << ", with no encoding";
    reader::LinearLayer &linear = manifest.sites[site.getInt()].linear.emplace();
    linear.inFeatures = matrix.getType().getDimSize(0);
    linear.outFeatures = matrix.getType().getDimSize(1);
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

FailureOr<reader::Manifest> buildManifest(func::FuncOp function) {
  reader::Manifest manifest;
  Fingerprint structure;
  SmallVector<WeightOp> weights;
  function.walk([&](WeightOp weight) { weights.push_back(weight); });
  for (WeightOp weight : weights) {
    FailureOr<onnx::TensorData> data = readWeight(weight);
    if (failed(data))
      return failure();
    weight.removeSiteAttr();
    DataType type = getFloatDataType(weight.getType().getElementType());
    if (type != DataType::Undefined && !weight.getName().empty()) {
      auto number = static_cast<uint32_t>(manifest.sites.size());
      weight.setSite(number);
      manifest.sites.emplace_back().weight = number;
      manifest.sites.back().checkpointNames = {{weight.getName().str()}};
      manifest.weights.push_back(
          {weight.getName().str(), type, weight.getType().getShape().vec(), *data, {number}, {}});
    } else if (weight.getUpdatable()) {
      return emitError(weight.getLoc()) << "an updatable weight must have a name and a float type";
    } else {
      structure.add(StringRef(data->bytes));
    }
  }
  if (failed(addLinearLayers(manifest, function)))
    return failure();
  addStructure(structure, function);
  manifest.structure = structure.getHash();
  return manifest;
}

uint32_t getSiteId(const reader::Manifest &manifest, uint32_t number) {
  std::optional<uint32_t> layer = manifest.sites[number].restoredFor;
  return layer ? *layer + format::restoredBiasSite : number;
}

static format::Derivation describe(const reader::Derivation &derivation) {
  return {derivation.parameters, derivation.isComplete, derivation.isComputed};
}

format::OriginWeight describeConstant(const reader::NamedConstant &constant) {
  format::OriginWeight described = {constant.name, reader::getElementType(constant.type),
                                    constant.shape};
  described.derivation = describe(constant.derivation);
  addDigests(described, constant.type, constant.data);
  return described;
}

format::OriginWeight describeWeight(const reader::Manifest &manifest,
                                    const reader::Weight &weight) {
  format::OriginWeight described = {weight.name, reader::getElementType(weight.type), weight.shape};
  described.derivation = describe(weight.derivation);
  for (uint32_t number : weight.sites) {
    const reader::Site &site = manifest.sites[number];
    format::Site copy = {getSiteId(manifest, number), site.modulePath, {}, site.isFolded};
    for (const reader::CheckpointName &name : site.checkpointNames)
      copy.checkpointNames.push_back({name.name, name.isTransposed, name.part});
    copy.partSizes = site.partSizes;
    copy.gainMean = site.gainMean;
    if (site.linear)
      copy.linear = {site.linear->inFeatures, site.linear->outFeatures, site.linear->isOutByIn};
    described.sites.push_back(std::move(copy));
  }
  return described;
}

void addDigests(format::OriginWeight &weight, DataType type, const onnx::TensorData &data) {
  onnx::Digests digests = onnx::getDigests(type, data.bytes);
  weight.stored = digests.stored;
  weight.asF16 = digests.asF16;
  weight.asBF16 = digests.asBF16;
}

} // namespace inlay

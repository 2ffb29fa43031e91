// The parts of the choice of encodings.
#pragma once

#include "inlay/Codegen/Pipeline.h"
#include "inlay/Dialect/Inlay/Builders.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay {

/// Gives each f32 matrix product its encoding, and stores its weights as that says. The tables of
/// embeddings are stored by the same rules.
void narrowWeights(func::FuncOp graph, const Target &target, WeightStorage storage);

/// Repeats the graph in both branches of an `inlay.if`, and returns the one that these levels take.
/// Null, with nothing changed, for a graph that cannot be a branch.
Region *branchOnLevel(func::FuncOp graph, ArrayRef<const Target *> levels);

/// Whether the target multiplies pairs of i16 faster than floats.
bool gainsFromScaling(const Target &target);
/// Gives a scaled encoding to each f32 product that is faster so, unless its rounding would be
/// magnified. Under int8 activations only attention is scaled, and matrix products keep weights
/// that are to have 8 bits or fewer.
void chooseScaledProducts(func::FuncOp graph, const Target &target, WeightStorage storage,
                          Activations activations, function_ref<bool(ConvOp)> mayUseWinograd);

/// Whether the target has an instruction for products of bytes.
bool multipliesBytes(const Target &target);
/// Turns a right side of 4 bits, with a scale for each column or one for all, into blocks.
void keepFourBits(MatmulOp op);
/// Gives the products with block-quantized matrices their encoding, and joins them. It first makes
/// such matrices of the floats that are to be rounded.
void chooseBlockProducts(func::FuncOp graph, const Target &target, WeightStorage storage,
                         Activations activations);

/// What a result's rounding error follows in size. A norm magnifies only noise from elsewhere.
enum class Noise : uint8_t { OfOwnTerms, OfNeighbours };
/// The convolutions and matrix products whose rounding the rest of the graph may magnify.
DenseSet<Operation *> findSensitiveProducts(func::FuncOp graph, Noise noise);

/// Null if a direct convolution in this encoding, which is f32, i9 or scaled, takes fewer cycles.
WinogradAttr chooseWinograd(const Target &target, ConvOp op, EncodingAttr encoding);

} // namespace inlay

// The steps of reading an ONNX file. They throw on damage, and `ModelFile` catches.
#pragma once

#include "inlay/ModelReader/Onnx.h"
#include "inlay/ModelReader/SparseAllowance.h"

namespace inlay::onnx {

Model parseModel(std::string_view bytes);

/// The number of bytes that the tensor's dense elements take.
uint64_t getDenseBytes(const Tensor &tensor);
/// The elements that a tensor holds in the list for its type: a view of the file where that is
/// dense already, and otherwise of `storage`.
std::string_view decodeTypedData(const Tensor &tensor, std::string &storage);
/// The dense elements of a sparse tensor, from those of its two parts.
std::string densify(const Tensor &tensor, std::string_view values, std::string_view indices,
                    reader::SparseAllowance &allowance);

} // namespace inlay::onnx

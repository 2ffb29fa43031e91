// A row for each TFLite operator that Inlay imports. All have version 1, which covers the later
// ones. Biases and traits go into the structure's hash, so changing one changes the ids of existing
// models.
#include "inlay/Model/Tflite/Operators.h"

#include "inlay/Model/Digest.h"

#include <map>

namespace inlay::tflite {

using onnx::DataType;

namespace {

using namespace reader::operands; // NOLINT(google-build-using-namespace)
using reader::Trait;

/// Not constexpr, since GCC 12 rejects that for an array of initializer lists.
const OperatorSpec operators[] = {
    // Control flow.
    {"WHILE", 1, {activation("inputs", opaque).repeated()}},
    {"IF", 1, {activation("condition", bools), activation("inputs", opaque).optional().repeated()}},

    // Elementwise.
    {"RELU", 1, {activation("input", floats)}, Trait::Requantizes},
    {"RELU6", 1, {activation("input", floats)}, Trait::Requantizes},
    {"RELU_N1_TO_1", 1, {activation("input", floats)}},
    {"RELU_0_TO_1", 1, {activation("input", floats)}},
    {"LEAKY_RELU", 1, {activation("input", floats)}, Trait::Requantizes},
    {"PRELU",
     1,
     {activation("input", same(floats)), learned("alpha", same(floats))},
     Trait::Requantizes},
    {"ELU", 1, {activation("input", floats)}},
    {"GELU", 1, {activation("input", floats)}},
    {"HARD_SWISH", 1, {activation("input", floats)}, Trait::Requantizes},
    {"LOGISTIC", 1, {activation("input", floats)}, Trait::Requantizes},
    {"TANH", 1, {activation("input", floats)}, Trait::Requantizes},
    {"ADD",
     1,
     {activation("lhs", same(numbers)), activation("rhs", same(numbers))},
     Trait::Requantizes},
    {"SUB",
     1,
     {activation("lhs", same(numbers)), activation("rhs", same(numbers))},
     Trait::Requantizes},
    {"MUL",
     1,
     {activation("lhs", same(numbers)), activation("rhs", same(numbers))},
     Trait::Requantizes},
    {"DIV",
     1,
     {activation("lhs", same(numbers)), activation("rhs", same(numbers))},
     Trait::Requantizes},
    {"ADD_N", 1, {activation("inputs", same(numbers)).repeated()}},
    {"FLOOR_DIV", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"FLOOR_MOD", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"POW", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"MAXIMUM", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"MINIMUM", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"SQUARED_DIFFERENCE",
     1,
     {activation("lhs", same(numbers)), activation("rhs", same(numbers))},
     Trait::Requantizes},
    {"ATAN2", 1, {activation("lhs", same(floats)), activation("rhs", same(floats))}},
    {"ABS", 1, {activation("input", numbers)}},
    {"NEG", 1, {activation("input", numbers)}},
    {"SIGN", 1, {activation("input", numbers)}},
    {"SQUARE", 1, {activation("input", numbers)}},
    {"SQRT", 1, {activation("input", floats)}},
    {"RSQRT", 1, {activation("input", floats)}},
    {"EXP", 1, {activation("input", floats)}},
    {"LOG", 1, {activation("input", floats)}},
    {"SIN", 1, {activation("input", floats)}},
    {"COS", 1, {activation("input", floats)}},
    {"CEIL", 1, {activation("input", floats)}},
    {"FLOOR", 1, {activation("input", floats)}},
    {"ROUND", 1, {activation("input", floats)}},
    {"LOGICAL_NOT", 1, {activation("input", bools)}},
    {"LOGICAL_AND", 1, {activation("lhs", bools), activation("rhs", bools)}},
    {"LOGICAL_OR", 1, {activation("lhs", bools), activation("rhs", bools)}},
    {"BITWISE_XOR", 1, {activation("lhs", same(integers)), activation("rhs", same(integers))}},
    {"RIGHT_SHIFT", 1, {activation("lhs", same(integers)), activation("rhs", same(integers))}},
    {"EQUAL", 1, {activation("lhs", same(moved)), activation("rhs", same(moved))}},
    {"NOT_EQUAL", 1, {activation("lhs", same(moved)), activation("rhs", same(moved))}},
    {"LESS", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"LESS_EQUAL", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"GREATER", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"GREATER_EQUAL", 1, {activation("lhs", same(numbers)), activation("rhs", same(numbers))}},
    {"SELECT",
     1,
     {activation("condition", bools), activation("x", same(moved)), activation("y", same(moved))}},
    {"SELECT_V2",
     1,
     {activation("condition", bools), activation("x", same(moved)), activation("y", same(moved))}},
    {"CAST", 1, {activation("input", any)}},
    {"QUANTIZE", 1, {activation("input", any)}, Trait::Requantizes},
    {"DEQUANTIZE", 1, {activation("input", floats)}},
    {"DENSIFY", 1, {activation("input", any)}},
    {"FAKE_QUANT", 1, {activation("input", floats)}},
    {"BUCKETIZE", 1, {activation("input", numbers)}},

    // Calls.
    {"STABLEHLO_COMPOSITE", 1, {activation("inputs", any).optional().repeated()}},

    // Indexing.
    {"EMBEDDING_LOOKUP", 1, {activation("lookup", indices), table("value", any)}},
    {"GATHER", 1, {table("params", any), activation("indices", indices)}},
    {"GATHER_ND", 1, {activation("params", moved), activation("indices", indices)}},
    {"ONE_HOT",
     1,
     {activation("indices", indices), structure("depth", indices),
      activation("on_value", same(any)), activation("off_value", same(any))}},
    {"SCATTER_ND",
     1,
     {activation("indices", indices), activation("updates", numbers), structure("shape", indices)}},
    {"UNSORTED_SEGMENT_SUM",
     1,
     {activation("input", numbers), activation("segment_ids", indices),
      structure("num_segments", indices)}},
    {"UNSORTED_SEGMENT_PROD",
     1,
     {activation("input", numbers), activation("segment_ids", indices),
      structure("num_segments", indices)}},
    {"UNSORTED_SEGMENT_MAX",
     1,
     {activation("input", numbers), activation("segment_ids", indices),
      structure("num_segments", indices)}},
    {"UNSORTED_SEGMENT_MIN",
     1,
     {activation("input", numbers), activation("segment_ids", indices),
      structure("num_segments", indices)}},
    {"REVERSE_SEQUENCE", 1, {activation("input", moved), activation("seq_lengths", indices)}},
    {"MATRIX_DIAG", 1, {activation("input", any)}},
    {"MATRIX_SET_DIAG", 1, {activation("input", same(moved)), activation("diagonal", same(moved))}},

    // Convolutions, pools and matrix products.
    {"CONV_2D",
     1,
     {activation("input", any), learned("filter", any), bias("bias", any).optional()},
     Trait::Requantizes},
    {"DEPTHWISE_CONV_2D",
     1,
     {activation("input", any), learned("filter", any), bias("bias", any).optional()},
     Trait::Requantizes},
    {"CONV_3D",
     1,
     {activation("input", any), learned("filter", any), bias("bias", any).optional()},
     Trait::Requantizes},
    {"TRANSPOSE_CONV",
     1,
     {structure("output_shape", indices), learned("weights", any), activation("input", any),
      bias("bias", any).optional()},
     Trait::Requantizes},
    {"custom.Convolution2DTransposeBias",
     1,
     {activation("input", any), learned("weights", any), bias("bias", any)},
     Trait::Requantizes},
    {"FULLY_CONNECTED",
     1,
     {activation("input", any), learned("filter", any), bias("bias", any).optional()},
     Trait::Requantizes},
    {"BATCH_MATMUL",
     1,
     {activation("lhs", same(floats)), activation("rhs", same(floats))},
     Trait::Requantizes},
    {"AVERAGE_POOL_2D", 1, {activation("input", floats)}},
    {"MAX_POOL_2D", 1, {activation("input", floats)}},
    {"L2_POOL_2D", 1, {activation("input", floats)}},

    // Movement.
    {"TRANSPOSE", 1, {activation("input", moved), structure("perm", indices)}},
    {"REVERSE_V2", 1, {activation("input", moved), structure("axis", indices)}},
    {"CONCATENATION", 1, {activation("values", same(moved)).repeated()}},
    {"PACK", 1, {activation("values", same(moved)).repeated()}},
    {"PAD",
     1,
     {activation("input", same(moved)), structure("padding", indices),
      activation("constant_values", same(moved)).optional()}},
    {"PADV2",
     1,
     {activation("input", same(moved)), structure("padding", indices),
      activation("constant_values", same(moved)).optional()}},
    {"MIRROR_PAD", 1, {activation("input", moved), structure("padding", indices)}},
    {"SPACE_TO_BATCH_ND",
     1,
     {activation("input", moved), structure("block_shape", indices),
      structure("paddings", indices)}},
    {"BATCH_TO_SPACE_ND",
     1,
     {activation("input", moved), structure("block_shape", indices), structure("crops", indices)}},
    {"DEPTH_TO_SPACE", 1, {activation("input", moved)}},
    {"SPACE_TO_DEPTH", 1, {activation("input", moved)}},

    // Random numbers.
    {"RANDOM_UNIFORM", 1, {structure("shape", indices)}},
    {"RANDOM_STANDARD_NORMAL", 1, {structure("shape", indices)}},
    {"MULTINOMIAL", 1, {activation("logits", floats), structure("num_samples", indices)}},

    // Recurrent layers.
    {"LSTM",
     1,
     {activation("input", any), learned("weights and states", opaque).optional().repeated()},
     Trait::Requantizes},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM",
     1,
     {activation("input", any), learned("weights and states", opaque).optional().repeated()},
     Trait::Requantizes},
    {"BIDIRECTIONAL_SEQUENCE_LSTM",
     1,
     {activation("input", any), learned("weights and states", opaque).optional().repeated()}},
    {"RNN",
     1,
     {activation("input", any), learned("weights and states", opaque).optional().repeated()}},
    {"UNIDIRECTIONAL_SEQUENCE_RNN",
     1,
     {activation("input", any), learned("weights and states", opaque).optional().repeated()}},
    {"BIDIRECTIONAL_SEQUENCE_RNN",
     1,
     {activation("input", any), learned("weights and states", opaque).optional().repeated()}},
    {"SVDF",
     1,
     {activation("input", any), learned("weights and states", opaque).optional().repeated()}},

    // Reductions.
    {"SUM", 1, {activation("input", numbers), structure("axes", indices)}, Trait::Requantizes},
    {"MEAN", 1, {activation("input", numbers), structure("axes", indices)}, Trait::Requantizes},
    {"REDUCE_PROD", 1, {activation("input", numbers), structure("axes", indices)}},
    {"REDUCE_MAX", 1, {activation("input", numbers), structure("axes", indices)}},
    {"REDUCE_MIN", 1, {activation("input", numbers), structure("axes", indices)}},
    {"REDUCE_ANY", 1, {activation("input", bools), structure("axes", indices)}},
    {"REDUCE_ALL", 1, {activation("input", bools), structure("axes", indices)}},
    {"ARG_MAX", 1, {activation("input", any), structure("axis", indices)}},
    {"ARG_MIN", 1, {activation("input", any), structure("axis", indices)}},
    {"TOPK_V2", 1, {activation("input", numbers), structure("k", integers)}},
    {"CUMSUM", 1, {activation("input", numbers), structure("axis", indices)}},
    {"SOFTMAX", 1, {activation("input", floats)}, Trait::Requantizes},
    {"LOG_SOFTMAX", 1, {activation("input", floats)}},
    {"L2_NORMALIZATION", 1, {activation("input", floats)}},
    {"LOCAL_RESPONSE_NORMALIZATION", 1, {activation("input", floats)}},

    // Selection by data.
    {"WHERE", 1, {activation("input", any)}},
    {"UNIQUE", 1, {activation("input", numbers)}},
    {"NON_MAX_SUPPRESSION_V4",
     1,
     {activation("boxes", same(floats)), activation("scores", same(floats)),
      structure("max_output_size", indices), activation("iou_threshold", same(floats)),
      activation("score_threshold", same(floats))}},
    {"NON_MAX_SUPPRESSION_V5",
     1,
     {activation("boxes", same(floats)), activation("scores", same(floats)),
      structure("max_output_size", indices), activation("iou_threshold", same(floats)),
      activation("score_threshold", same(floats)), activation("soft_nms_sigma", same(floats))}},
    {"custom.TFLite_Detection_PostProcess",
     1,
     {activation("box_encodings", floats), activation("class_predictions", floats),
      activation("anchors", floats)}},

    // Shapes.
    {"SHAPE", 1, {activation("input", opaque)}},
    {"RANK", 1, {activation("input", any)}},
    {"BROADCAST_ARGS", 1, {activation("s0", indices), activation("s1", indices)}},
    {"RESHAPE", 1, {activation("input", moved), structure("shape", indices).optional()}},
    {"SQUEEZE", 1, {activation("input", moved)}},
    {"EXPAND_DIMS", 1, {activation("input", moved), structure("axis", indices)}},
    {"BROADCAST_TO", 1, {activation("input", moved), structure("shape", indices)}},
    {"TILE", 1, {activation("input", moved), structure("multiples", indices)}},
    {"FILL", 1, {structure("dims", indices), activation("value", moved)}},
    {"ZEROS_LIKE", 1, {activation("input", any)}},
    {"RANGE",
     1,
     {activation("start", same(numbers)), activation("limit", same(numbers)),
      activation("delta", same(numbers))}},

    // Signal.
    {"RESIZE_NEAREST_NEIGHBOR", 1, {activation("input", moved), structure("size", indices)}},
    {"RESIZE_BILINEAR", 1, {activation("input", floats), structure("size", indices)}},
    {"RFFT2D", 1, {activation("input", floats), structure("fft_length", indices)}},
    {"COMPLEX_ABS", 1, {activation("input", complex)}},
    {"REAL", 1, {activation("input", complex)}},
    {"IMAG", 1, {activation("input", complex)}},

    // Slicing.
    {"SPLIT", 1, {structure("axis", indices), activation("value", moved)}},
    {"SPLIT_V",
     1,
     {activation("value", moved), structure("size_splits", indices), structure("axis", indices)}},
    {"UNPACK", 1, {activation("input", moved)}},
    {"SLICE",
     1,
     {activation("input", moved), structure("begin", indices), structure("size", indices)}},
    {"STRIDED_SLICE",
     1,
     {activation("input", moved), structure("begin", indices), structure("end", indices),
      structure("strides", indices)}},
    {"DYNAMIC_UPDATE_SLICE",
     1,
     {activation("operand", same(moved)), activation("update", same(moved)),
      activation("start_indices", indices)}},

    // Variables.
    {"VAR_HANDLE", 1, {}},
    {"READ_VARIABLE", 1, {activation("resource", opaque)}},
    {"ASSIGN_VARIABLE", 1, {activation("resource", opaque), activation("value", any)}},
    {"CALL_ONCE", 1, {}},
};

} // namespace

std::span<const OperatorSpec> getOperators() { return operators; }

const OperatorSpec *findOperator(std::string_view name) {
  const OperatorSpec *row = std::ranges::find(operators, name, &OperatorSpec::name);
  return row == std::end(operators) ? nullptr : row;
}

const OperatorSpec *findOperator(const Operator &node) {
  return findOperator(node.code == Builtin::CUSTOM ? "custom." + node.name : node.name);
}

DataType getDataType(TensorType type) {
  using enum TensorType;
  static const std::map<TensorType, DataType> types = {
      {FLOAT32, DataType::Float},  {FLOAT16, DataType::Float16}, {BFLOAT16, DataType::BFloat16},
      {FLOAT64, DataType::Double}, {INT2, DataType::Int8},       {INT4, DataType::Int8},
      {INT8, DataType::Int8},      {UINT4, DataType::UInt8},     {UINT8, DataType::UInt8},
      {INT16, DataType::Int16},    {INT32, DataType::Int32},     {INT64, DataType::Int64}};
  auto found = types.find(type);
  return found == types.end() ? DataType::Undefined : found->second;
}

bool isQuantized(const Tensor &tensor) {
  DataType type = getDataType(tensor.type);
  return (type == DataType::Int8 || type == DataType::UInt8 || type == DataType::Int16) &&
         (tensor.quantization.blockSize != 0 ||
          std::ranges::any_of(tensor.quantization.scales,
                              [&](float scale) { return scale != 0 || tensor.isConstant(); }));
}

bool isQuantizedInt32(const Tensor &tensor) {
  const std::vector<float> &scales = tensor.quantization.scales;
  return tensor.type == TensorType::INT32 && scales.size() == 1 && scales.front() != 0;
}

bool isWeightByDefault(const Tensor &tensor) {
  bool hasMany = std::ranges::any_of(tensor.shape, [](int64_t size) { return size > 1; });
  return std::ranges::count(tensor.shape, 0) == 0 &&
         (isQuantized(tensor) || (onnx::isFloatType(getDataType(tensor.type)) && hasMany));
}

bool hasZeroPointWeight(const Tensor &tensor) {
  return !tensor.isConstant() || getDataType(tensor.type) == DataType::UInt8 ||
         std::ranges::any_of(tensor.quantization.zeros, [](int64_t zero) { return zero != 0; });
}

} // namespace inlay::tflite

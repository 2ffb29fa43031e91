// A row for each ONNX operator that Inlay imports: its name, its first opset and its operands.
// The roles go into the structure's hash, so changing one changes the ids of existing models.
#include "inlay/Model/Onnx/Operators.h"

#include "inlay/Model/Digest.h"

#include <map>

namespace inlay::onnx {
namespace {

using namespace reader::operands; // NOLINT(google-build-using-namespace)

/// The rows of one operator are in ascending order of their opsets.
/// Not constexpr, since GCC 12 rejects that for an array of initializer lists.
const OperatorSpec operators[] = {
    // Activations.
    {"Relu", 6, {activation("X", numbers)}},
    {"LeakyRelu", 6, {activation("X", floats)}},
    {"PRelu", 7, {activation("X", same(numbers)), learned("slope", same(numbers))}},
    {"ThresholdedRelu", 10, {activation("X", floats)}},
    {"Clip", 6, {activation("input", floats)}},
    {"Clip",
     11,
     {activation("input", same(numbers)), activation("min", same(numbers)).optional(),
      activation("max", same(numbers)).optional()}},
    {"Elu", 6, {activation("X", floats)}},
    {"Selu", 6, {activation("X", floats)}},
    {"Celu", 12, {activation("X", floats)}},
    {"Sigmoid", 6, {activation("X", floats)}},
    {"HardSigmoid", 6, {activation("X", floats)}},
    {"HardSwish", 14, {activation("X", floats)}},
    {"Softplus", 1, {activation("X", floats)}},
    {"Softsign", 1, {activation("input", floats)}},
    {"Mish", 18, {activation("X", floats)}},
    {"Swish", 24, {activation("X", floats)}},
    {"Gelu", 20, {activation("X", floats)}},
    {"Shrink", 9, {activation("input", numbers)}},
    {"SwiGLU", 28, {activation("A", same(floats)), activation("B", same(floats))}},
    {"GeGLU", 29, {activation("A", same(floats)), activation("B", same(floats))}},

    // Arithmetic.
    {"Abs", 6, {activation("X", numbers)}},
    {"Neg", 6, {activation("X", numbers)}},
    {"Sign", 9, {activation("input", numbers)}},
    {"Reciprocal", 6, {activation("X", floats)}},
    {"Ceil", 6, {activation("X", floats)}},
    {"Floor", 6, {activation("X", floats)}},
    {"Round", 11, {activation("X", floats)}},
    {"Sqrt", 6, {activation("X", floats)}},
    {"Exp", 6, {activation("input", floats)}},
    {"Expm1", 29, {activation("input", floats)}},
    {"Log", 6, {activation("input", floats)}},
    {"Log1p", 29, {activation("input", floats)}},
    {"Erf", 9, {activation("input", floats)}},
    {"Sin", 7, {activation("input", floats)}},
    {"Cos", 7, {activation("input", floats)}},
    {"Tan", 7, {activation("input", floats)}},
    {"Asin", 7, {activation("input", floats)}},
    {"Acos", 7, {activation("input", floats)}},
    {"Atan", 7, {activation("input", floats)}},
    {"Sinh", 9, {activation("input", floats)}},
    {"Cosh", 9, {activation("input", floats)}},
    {"Tanh", 6, {activation("input", floats)}},
    {"Asinh", 9, {activation("input", floats)}},
    {"Acosh", 9, {activation("input", floats)}},
    {"Atanh", 9, {activation("input", floats)}},
    {"Not", 1, {activation("X", bools)}},
    {"And", 7, {activation("A", same(bools)), activation("B", same(bools))}},
    {"Or", 7, {activation("A", same(bools)), activation("B", same(bools))}},
    {"Xor", 7, {activation("A", same(bools)), activation("B", same(bools))}},
    {"BitwiseNot", 18, {activation("X", integers)}},
    {"BitwiseAnd", 18, {activation("A", same(integers)), activation("B", same(integers))}},
    {"BitwiseOr", 18, {activation("A", same(integers)), activation("B", same(integers))}},
    {"BitwiseXor", 18, {activation("A", same(integers)), activation("B", same(integers))}},
    {"BitShift", 11, {activation("X", same(integers)), activation("Y", same(integers))}},
    {"Equal", 7, {activation("A", same(any)), activation("B", same(any))}},
    {"Less", 7, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"LessOrEqual", 12, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"Greater", 7, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"GreaterOrEqual", 12, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"IsNaN", 9, {activation("X", floats)}},
    {"IsInf", 10, {activation("X", floats)}},
    {"Where",
     9,
     {activation("condition", bools), activation("X", same(any)), activation("Y", same(any))}},
    {"Add", 7, {addend("A", same(numbers)), addend("B", same(numbers))}},
    {"Sub", 7, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"Mul", 7, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"Div", 7, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"Mod", 10, {activation("A", same(numbers)), activation("B", same(numbers))}},
    {"Pow", 7, {activation("X", numbers), activation("Y", numbers)}},
    {"Sum", 6, {activation("data_0", same(numbers)).repeated()}},
    {"Mean", 6, {activation("data_0", same(floats)).repeated()}},
    {"Max", 6, {activation("data_0", same(numbers)).repeated()}},
    {"Min", 6, {activation("data_0", same(numbers)).repeated()}},
    {"Cast", 6, {activation("input", any)}},
    {"CastLike", 15, {activation("input", any), activation("target_type", any)}},

    // Attention.
    {"Attention",
     23,
     {activation("Q", same(floats)), activation("K", same(floats)), activation("V", same(floats)),
      activation("attn_mask", any).optional(), activation("past_key", same(floats)).optional(),
      activation("past_value", same(floats)).optional(),
      activation("nonpad_kv_seqlen", indices).optional()}},

    // Bits.
    {"BitCast", 26, {activation("input", any)}},
    {"Pack", 29, {activation("X", bytes)}},
    {"Unpack", 29, {activation("X", integers), structure("count", indices)}},

    // Convolution.
    {"Conv",
     1,
     {activation("X", same(floats)), weight("W", same(floats)), bias("B", same(floats)).optional()},
     Trait::FoldsBatchNorm},
    {"ConvTranspose",
     1,
     {activation("X", same(floats)), weight("W", same(floats)), bias("B", same(floats)).optional()},
     Trait::FoldsBatchNorm},

    // Einsum.
    {"Einsum", 12, {activation("Inputs", same(numbers)).repeated()}},

    // Generators.
    {"Constant", 1, {}},
    {"ConstantOfShape", 9, {structure("input", indices)}},
    {"Range",
     11,
     {activation("start", same(numbers)), activation("limit", same(numbers)),
      activation("delta", same(numbers))}},
    {"EyeLike", 9, {activation("input", any)}},
    {"Identity", 1, {activation("input", any)}},
    {"Dropout",
     7,
     {activation("data", floats), activation("ratio", floats).optional(),
      activation("training_mode", bools).optional()}},

    // Indexing.
    {"Gather", 1, {table("data", any), activation("indices", indices)}},
    {"GatherElements", 11, {activation("data", any), activation("indices", indices)}},
    {"GatherND", 11, {activation("data", any), activation("indices", indices)}},
    {"OneHot",
     9,
     {activation("indices", numbers), activation("depth", numbers), activation("values", any)}},
    {"ReverseSequence", 10, {activation("input", any), activation("sequence_lens", indices)}},
    {"Trilu", 14, {activation("input", any), activation("k", indices).optional()}},

    // Losses.
    {"NegativeLogLikelihoodLoss",
     12,
     {activation("input", same(floats)), activation("target", indices),
      activation("weight", same(floats)).optional()}},
    {"SoftmaxCrossEntropyLoss",
     12,
     {activation("scores", same(floats)), activation("labels", indices),
      activation("weights", same(floats)).optional()}},

    // Matrix products.
    {"MatMul", 1, {activation("A", same(numbers)), matrix("B", same(numbers))}},
    {"Gemm",
     7,
     {activation("A", same(numbers)), matrix("B", same(numbers)).transposedBy("transB"),
      bias("C", same(numbers)).optional()},
     Trait::FoldsBatchNorm},
    {"GroupedMatMul",
     29,
     {activation("input", same(floats)), learned("weights", same(floats)),
      activation("group_indices", indices), learned("bias", same(floats)).optional()}},
    {"Det", 11, {activation("X", floats)}},

    // Movement.
    {"Transpose", 1, {activation("data", any)}, Trait::View},
    {"Concat", 4, {activation("inputs", same(any)).repeated()}},
    {"Split", 2, {activation("input", any), structure("split", indices).optional()}},
    {"Slice", 1, {activation("data", any)}},
    {"Slice",
     10,
     {activation("data", any), structure("starts", indices), structure("ends", indices),
      structure("axes", indices).optional(), structure("steps", indices).optional()}},
    {"Pad", 2, {activation("data", floats)}},
    {"Pad",
     11,
     {activation("data", same(any)), structure("pads", indices),
      activation("constant_value", same(any)).optional(), structure("axes", indices).optional()}},
    {"CenterCropPad", 18, {activation("input_data", any), structure("shape", indices)}},
    {"DepthToSpace", 1, {activation("input", any)}},
    {"SpaceToDepth", 1, {activation("input", any)}},

    // Normalization.
    {"BatchNormalization",
     7,
     {activation("X", floats), weight("scale", floats), bias("B", floats),
      weight("input_mean", floats).savedAs("running_mean"),
      weight("input_var", floats).savedAs("running_var")}},
    // ONNX Runtime writes these two into the default domain, in any opset.
    {"SimplifiedLayerNormalization", 1, {activation("X", floats), weight("scale", floats)}},
    {"LayerNormalization",
     1,
     {activation("X", floats), weight("Scale", same(floats)), bias("B", same(floats)).optional()}},
    {"LayerNormalization",
     17,
     {activation("X", same(floats)), weight("Scale", same(floats)),
      bias("B", same(floats)).optional()}},
    {"RMSNormalization", 23, {activation("X", floats), weight("scale", floats)}},
    {"InstanceNormalization",
     6,
     {activation("input", same(floats)), weight("scale", same(floats)), bias("B", same(floats))}},
    {"GroupNormalization",
     18,
     {activation("X", same(floats)), weight("scale", same(floats)), bias("bias", same(floats))}},
    {"LpNormalization", 1, {activation("input", floats)}},
    {"MeanVarianceNormalization", 9, {activation("X", floats)}},
    {"LRN", 1, {activation("X", floats)}},

    // Pooling.
    {"MaxPool", 1, {activation("X", numbers)}},
    {"AveragePool", 7, {activation("X", floats)}},
    {"LpPool", 2, {activation("X", floats)}},
    {"GlobalLpPool", 2, {activation("X", floats)}},
    {"GlobalAveragePool", 1, {activation("X", floats)}},
    {"GlobalMaxPool", 1, {activation("X", floats)}},

    // Quantization.
    {"QuantizeLinear",
     10,
     {activation("x", numbers), scaleOf(result, "y_scale", numbers),
      zeroPointOf(result, "y_zero_point", integers).optional()},
     Trait::QuantizesPerAxis},
    {"DequantizeLinear",
     10,
     {quantized("x", integers), scaleOf("x", "x_scale", floats),
      zeroPointOf("x", "x_zero_point", integers).optional()},
     Trait::QuantizesPerAxis},
    {"DequantizePacked", 29, {quantized("x", bytes)}},
    {"DynamicQuantizeLinear", 11, {activation("x", floats)}},
    {"com.microsoft.QuantizeLinear",
     0,
     {activation("x", floats), scaleOf(result, "y_scale", floats),
      zeroPointOf(result, "y_zero_point", integers).optional()},
     Trait::QuantizesPerAxis},
    {"com.microsoft.DequantizeLinear",
     0,
     {quantized("x", integers), scaleOf("x", "x_scale", floats),
      zeroPointOf("x", "x_zero_point", integers).optional()},
     Trait::QuantizesPerAxis},

    // Quantized layers.
    {"QLinearConv",
     10,
     {quantized("x", bytes), scaleOf("x", "x_scale", floats),
      zeroPointOf("x", "x_zero_point", bytes), quantized("w", bytes),
      scaleOf("w", "w_scale", floats), zeroPointOf("w", "w_zero_point", bytes),
      scaleOf(result, "y_scale", floats), zeroPointOf(result, "y_zero_point", bytes),
      quantized("B", integers).optional()}},
    {"QLinearMatMul",
     10,
     {quantized("a", bytes), scaleOf("a", "a_scale", floats),
      zeroPointOf("a", "a_zero_point", bytes), quantized("b", bytes),
      scaleOf("b", "b_scale", floats), zeroPointOf("b", "b_zero_point", bytes),
      scaleOf(result, "y_scale", floats), zeroPointOf(result, "y_zero_point", bytes)}},
    {"ConvInteger",
     10,
     {quantized("x", bytes), quantized("w", bytes),
      zeroPointOf("x", "x_zero_point", bytes).optional(),
      zeroPointOf("w", "w_zero_point", bytes).optional()}},
    {"MatMulInteger",
     10,
     {quantized("A", bytes), quantized("B", bytes),
      zeroPointOf("A", "a_zero_point", bytes).optional(),
      zeroPointOf("B", "b_zero_point", bytes).optional()}},
    {"com.microsoft.QGemm",
     0,
     {quantized("A", bytes), scaleOf("A", "a_scale", floats),
      zeroPointOf("A", "a_zero_point", bytes), quantized("B", bytes),
      scaleOf("B", "b_scale", floats), zeroPointOf("B", "b_zero_point", bytes),
      quantized("C", integers).optional(), scaleOf(result, "y_scale", floats).optional(),
      zeroPointOf(result, "y_zero_point", bytes).optional()}},
    {"com.microsoft.QLinearAdd",
     0,
     {quantized("A", same(bytes)), scaleOf("A", "A_scale", floats),
      zeroPointOf("A", "A_zero_point", bytes).optional(), quantized("B", same(bytes)),
      scaleOf("B", "B_scale", floats), zeroPointOf("B", "B_zero_point", bytes).optional(),
      scaleOf(result, "C_scale", floats),
      zeroPointOf(result, "C_zero_point", same(bytes)).optional()}},
    {"com.microsoft.QLinearMul",
     0,
     {quantized("A", same(bytes)), scaleOf("A", "A_scale", floats),
      zeroPointOf("A", "A_zero_point", bytes).optional(), quantized("B", same(bytes)),
      scaleOf("B", "B_scale", floats), zeroPointOf("B", "B_zero_point", bytes).optional(),
      scaleOf(result, "C_scale", floats),
      zeroPointOf(result, "C_zero_point", same(bytes)).optional()}},
    {"com.microsoft.QLinearWhere",
     0,
     {activation("condition", bools), quantized("X", same(bytes)), scaleOf("X", "X_scale", floats),
      zeroPointOf("X", "X_zero_point", same(bytes)), quantized("Y", same(bytes)),
      scaleOf("Y", "Y_scale", floats), zeroPointOf("Y", "Y_zero_point", same(bytes)),
      scaleOf(result, "Z_scale", floats), zeroPointOf(result, "Z_zero_point", same(bytes))}},
    {"com.microsoft.QLinearSigmoid",
     0,
     {quantized("X", same(bytes)), scaleOf("X", "X_scale", floats),
      zeroPointOf("X", "X_zero_point", bytes).optional(), scaleOf(result, "Y_scale", floats),
      zeroPointOf(result, "Y_zero_point", same(bytes)).optional()}},
    {"com.microsoft.QLinearLeakyRelu",
     0,
     {quantized("X", same(bytes)), scaleOf("X", "X_scale", floats),
      zeroPointOf("X", "X_zero_point", bytes).optional(), scaleOf(result, "Y_scale", floats),
      zeroPointOf(result, "Y_zero_point", same(bytes)).optional()}},
    {"com.microsoft.QLinearSoftmax",
     0,
     {quantized("X", same(bytes)), scaleOf("X", "X_scale", floats),
      zeroPointOf("X", "X_zero_point", bytes).optional(), scaleOf(result, "Y_scale", floats),
      zeroPointOf(result, "Y_zero_point", same(bytes)).optional()}},
    {"com.microsoft.QLinearAveragePool",
     0,
     {quantized("X", same(bytes)), scaleOf("X", "X_scale", floats),
      zeroPointOf("X", "X_zero_point", bytes).optional(), scaleOf(result, "Y_scale", floats),
      zeroPointOf(result, "Y_zero_point", same(bytes)).optional()}},
    {"com.microsoft.QLinearGlobalAveragePool",
     0,
     {quantized("X", same(bytes)), scaleOf("X", "X_scale", floats),
      zeroPointOf("X", "X_zero_point", bytes).optional(), scaleOf(result, "Y_scale", floats),
      zeroPointOf(result, "Y_zero_point", same(bytes)).optional()}},
    {"com.microsoft.QLinearConcat",
     0,
     {scaleOf(result, "Y_scale", floats), zeroPointOf(result, "Y_zero_point", bytes),
      quantized("X", bytes).repeated(), scaleOf("X", "X_scale", floats).repeated(),
      zeroPointOf("X", "X_zero_point", numbers).repeated()}},

    // Recurrent layers.
    {"RNN",
     7,
     {activation("X", same(floats)), learned("W", same(floats)), learned("R", same(floats)),
      learned("B", same(floats)).optional(), activation("sequence_lens", indices).optional(),
      activation("initial_h", same(floats)).optional()}},
    {"GRU",
     7,
     {activation("X", same(floats)), learned("W", same(floats)), learned("R", same(floats)),
      learned("B", same(floats)).optional(), activation("sequence_lens", indices).optional(),
      activation("initial_h", same(floats)).optional()}},
    {"LSTM",
     7,
     {activation("X", same(floats)), learned("W", same(floats)), learned("R", same(floats)),
      learned("B", same(floats)).optional(), activation("sequence_lens", indices).optional(),
      activation("initial_h", same(floats)).optional(),
      activation("initial_c", same(floats)).optional(), learned("P", same(floats)).optional()}},

    // Reductions.
    {"ReduceSum", 1, {activation("data", numbers), structure("axes", indices).optional()}},
    {"ReduceMean", 1, {activation("data", numbers), structure("axes", indices).optional()}},
    {"ReduceProd", 1, {activation("data", numbers), structure("axes", indices).optional()}},
    {"ReduceMax", 1, {activation("data", any), structure("axes", indices).optional()}},
    {"ReduceMin", 1, {activation("data", any), structure("axes", indices).optional()}},
    {"ReduceL1", 1, {activation("data", numbers), structure("axes", indices).optional()}},
    {"ReduceL2", 1, {activation("data", floats), structure("axes", indices).optional()}},
    {"ReduceSumSquare", 1, {activation("data", numbers), structure("axes", indices).optional()}},
    {"ReduceLogSum", 1, {activation("data", floats), structure("axes", indices).optional()}},
    {"ReduceLogSumExp", 1, {activation("data", floats), structure("axes", indices).optional()}},
    {"ArgMax", 1, {activation("data", numbers)}},
    {"ArgMin", 1, {activation("data", numbers)}},
    {"Softmax", 1, {activation("input", floats)}},
    {"LogSoftmax", 1, {activation("input", floats)}},
    {"Hardmax", 1, {activation("input", floats)}},
    {"CumSum", 11, {activation("x", numbers), structure("axis", indices)}},
    {"CumProd", 26, {activation("x", numbers), structure("axis", indices)}},
    {"LogCumSumExp", 29, {activation("X", floats)}},
    {"TopK", 1, {activation("X", numbers)}},
    {"TopK", 10, {activation("X", numbers), structure("K", indices)}},

    // Regions of interest.
    {"RoiAlign",
     10,
     {activation("X", same(floats)), activation("rois", same(floats)),
      activation("batch_indices", indices)}},
    {"MaxRoiPool", 1, {activation("X", same(floats)), activation("rois", same(floats))}},

    // Resize.
    {"Upsample", 7, {activation("X", any), structure("scales", floats).optional()}},
    {"Resize", 10, {activation("X", any), structure("scales", floats)}},
    {"Resize",
     11,
     {activation("X", any), structure("roi", floats).optional(),
      structure("scales", floats).optional(), structure("sizes", indices).optional()}},

    // Sampling.
    {"GridSample", 16, {activation("X", floats), activation("grid", floats)}},
    {"AffineGrid", 20, {activation("theta", floats), structure("size", indices)}},
    {"DeformConv",
     19,
     {activation("X", same(floats)), learned("W", same(floats)), activation("offset", same(floats)),
      learned("B", same(floats)).optional(), activation("mask", same(floats)).optional()}},

    // Scatters.
    {"Scatter",
     9,
     {activation("data", same(any)), activation("indices", indices),
      activation("updates", same(any))}},
    {"ScatterElements",
     11,
     {activation("data", same(any)), activation("indices", indices),
      activation("updates", same(any))}},
    {"ScatterND",
     11,
     {activation("data", same(any)), activation("indices", indices),
      activation("updates", same(any))}},
    {"TensorScatter",
     24,
     {activation("past_cache", same(any)), activation("update", same(any)),
      activation("write_indices", indices).optional()}},
    {"MaxUnpool",
     9,
     {activation("X", floats), activation("I", indices),
      structure("output_shape", indices).optional()}},
    {"Col2Im",
     18,
     {activation("input", numbers), structure("image_shape", indices),
      structure("block_shape", indices)}},

    // Selection by data.
    {"NonZero", 9, {activation("X", any)}},
    {"Compress", 9, {activation("input", any), activation("condition", bools)}},
    {"Unique", 11, {activation("X", any)}},
    {"NonMaxSuppression",
     10,
     {activation("boxes", same(floats)), activation("scores", same(floats)),
      activation("max_output_boxes_per_class", indices).optional(),
      activation("iou_threshold", same(floats)).optional(),
      activation("score_threshold", same(floats)).optional()}},

    // Layers of sequence models.
    {"RotaryEmbedding",
     23,
     {activation("X", same(floats)), activation("cos_cache", same(floats)),
      activation("sin_cache", same(floats)), activation("position_ids", indices).optional()}},
    {"CausalConvWithState",
     27,
     {activation("input", same(floats)), learned("weight", same(floats)),
      learned("bias", same(floats)).optional(), activation("past_state", same(floats)).optional()}},
    {"LinearAttention",
     27,
     {activation("query", same(floats)), activation("key", same(floats)),
      activation("value", same(floats)), activation("past_state", floats).optional(),
      activation("decay", same(floats)).optional(), activation("beta", same(floats)).optional()}},

    // Random numbers.
    {"RandomUniform", 1, {}},
    {"RandomNormal", 1, {}},
    {"RandomUniformLike", 1, {activation("input", any)}},
    {"RandomNormalLike", 1, {activation("input", any)}},
    {"Bernoulli", 15, {activation("input", floats)}},
    {"Multinomial", 7, {activation("input", floats)}},

    // Sequences.
    {"SequenceEmpty", 11, {}},
    {"SequenceConstruct", 11, {activation("inputs", same(any)).repeated()}},
    {"SequenceInsert",
     11,
     {activation("input_sequence", same(any)), activation("tensor", same(any)),
      activation("position", indices).optional()}},
    {"SequenceErase",
     11,
     {activation("input_sequence", any), activation("position", indices).optional()}},
    {"SequenceLength", 11, {activation("input_sequence", any)}},
    {"SequenceAt", 11, {activation("input_sequence", any), activation("position", indices)}},
    {"ConcatFromSequence", 11, {activation("input_sequence", any)}},
    {"SplitToSequence", 11, {activation("input", any), structure("split", indices).optional()}},
    {"Optional", 15, {activation("input", any).optional()}},
    {"OptionalHasElement", 15, {activation("input", any).optional()}},
    {"OptionalGetElement", 15, {activation("input", any)}},

    // Shapes.
    {"Shape", 1, {activation("data", any)}},
    {"Size", 1, {activation("data", any)}},
    {"Reshape", 5, {activation("data", any), structure("shape", indices)}, Trait::View},
    {"Flatten", 1, {activation("input", any)}, Trait::View},
    {"Squeeze", 1, {activation("data", any), structure("axes", indices).optional()}, Trait::View},
    {"Unsqueeze", 1, {activation("data", any)}, Trait::View},
    {"Unsqueeze", 13, {activation("data", any), structure("axes", indices)}, Trait::View},
    {"Expand", 8, {activation("input", any), structure("shape", indices)}},
    {"Tile", 6, {activation("input", any), structure("repeats", indices)}},

    // Signal.
    {"DFT", 17, {activation("input", floats), structure("dft_length", indices).optional()}},
    {"DFT",
     20,
     {activation("input", floats), structure("dft_length", indices).optional(),
      structure("axis", indices).optional()}},
    {"STFT",
     17,
     {activation("signal", same(floats)), structure("frame_step", indices),
      activation("window", same(floats)).optional(),
      structure("frame_length", indices).optional()}},
    {"HannWindow", 17, {structure("size", indices)}},
    {"HammingWindow", 17, {structure("size", indices)}},
    {"BlackmanWindow", 17, {structure("size", indices)}},
    {"MelWeightMatrix",
     17,
     {structure("num_mel_bins", indices), structure("dft_length", indices),
      structure("sample_rate", indices), activation("lower_edge_hertz", floats),
      activation("upper_edge_hertz", floats)}},

    // ONNX Runtime's attention.
    {"com.microsoft.Attention", 0, {activation("input", same(floats)), matrix("weights", same(floats)), bias("bias", same(floats)).optional(), activation("mask_index", indices).optional(), activation("past", same(floats)).optional(), activation("attention_bias", same(floats)).optional(), activation("past_sequence_length", indices).optional()}},
    {"com.microsoft.QAttention", 0, {quantized("input", bytes), quantized("weight", bytes), bias("bias", same(floats)), scaleOf("input", "input_scale", same(floats)), scaleOf("weight", "weight_scale", same(floats)), activation("mask_index", indices).optional(), zeroPointOf("input", "input_zero_point", bytes).optional(), zeroPointOf("weight", "weight_zero_point", bytes).optional(), activation("past", same(floats)).optional()}, Trait::QuantizedLinear},
    {"com.microsoft.MultiHeadAttention", 0, {activation("query", same(floats)), activation("key", same(floats)).optional(), activation("value", same(floats)).optional(), bias("bias", same(floats)).optional(), activation("key_padding_mask", indices).optional(), activation("attention_bias", same(floats)).optional(), activation("past_key", same(floats)).optional(), activation("past_value", same(floats)).optional(), activation("past_sequence_length", indices).optional(), activation("cache_indirection", indices).optional()}},
    {"com.microsoft.GroupQueryAttention", 0, {activation("query", same(floats)), activation("key", same(floats)).optional(), activation("value", same(floats)).optional(), activation("past_key", same(floats)).optional(), activation("past_value", same(floats)).optional(), activation("seqlens_k", indices), activation("total_sequence_length", indices), activation("cos_cache", same(floats)).optional(), activation("sin_cache", same(floats)).optional(), activation("position_ids", indices).optional(), activation("attention_bias", same(floats)).optional(), learned("head_sink", same(floats)).optional().savedAs("sinks"), activation("k_scale", any).optional(), activation("v_scale", any).optional(), activation("q_norm_weight", any).optional(), activation("k_norm_weight", any).optional(), activation("query_seqlens", any).optional()}},
    {"com.microsoft.RotaryEmbedding", 0, {activation("input", same(floats)), activation("position_ids", indices), activation("cos_cache", same(floats)), activation("sin_cache", same(floats))}},

    // ONNX Runtime's norms.
    {"com.microsoft.SkipLayerNormalization", 0, {activation("input", same(floats)), activation("skip", same(floats)), weight("gamma", same(floats)), bias("beta", same(floats)).optional(), bias("bias", same(floats)).optional()}, Trait::AddsLayersBias},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 0, {activation("input", same(floats)), activation("skip", same(floats)), weight("gamma", same(floats)), bias("bias", same(floats)).optional()}, Trait::AddsLayersBias},
    {"com.microsoft.EmbedLayerNormalization", 0, {activation("input_ids", indices), activation("segment_ids", indices).optional(), table("word_embedding", same(floats)), table("position_embedding", same(floats)), table("segment_embedding", same(floats)).optional(), weight("gamma", same(floats)), bias("beta", same(floats)), activation("mask", indices).optional(), activation("position_ids", indices).optional()}},
    {"com.microsoft.QEmbedLayerNormalization", 0, {activation("input_ids", indices), activation("segment_ids", indices).optional(), quantized("word_embedding", bytes), quantized("position_embedding", bytes), quantized("segment_embedding", bytes).optional(), quantized("gamma", bytes), quantized("beta", bytes), activation("mask", indices).optional(), scaleOf("word_embedding", "word_embedding_scale", floats), scaleOf("position_embedding", "position_embedding_scale", floats), scaleOf("segment_embedding", "segment_embedding_scale", floats).optional(), scaleOf("gamma", "gamma_scale", floats), scaleOf("beta", "beta_scale", floats), zeroPointOf("word_embedding", "word_embedding_zero_point", bytes), zeroPointOf("position_embedding", "position_embedding_zero_point", bytes), zeroPointOf("segment_embedding", "segment_embedding_zero_point", bytes).optional(), zeroPointOf("gamma", "gamma_zero_point", bytes), zeroPointOf("beta", "beta_zero_point", bytes)}},

    // ONNX Runtime's fused layers.
    {"com.microsoft.Gelu", 0, {activation("X", floats)}},
    {"com.microsoft.QuickGelu", 0, {activation("X", floats)}},
    {"com.microsoft.BiasGelu", 0, {activation("A", same(floats)), bias("B", same(floats))}, Trait::AddsLayersBias},
    {"com.microsoft.FastGelu", 0, {activation("X", same(floats)), bias("bias", same(floats)).optional()}, Trait::AddsLayersBias},
    {"com.microsoft.FusedMatMul", 0, {activation("A", same(floats)), matrix("B", same(floats)).transposedBy("transB")}},
    {"com.microsoft.TransposeMatMul", 0, {activation("A", same(floats)), matrix("B", same(floats)).transposedBy("transB")}},
    {"com.microsoft.FusedGemm", 0, {activation("A", same(floats)), matrix("B", same(floats)).transposedBy("transB"), bias("C", same(floats)).optional()}, Trait::FoldsBatchNorm},
    {"com.microsoft.FusedConv", 0, {activation("X", same(floats)), weight("W", same(floats)), bias("B", same(floats)).optional(), activation("Z", same(floats)).optional()}, Trait::FoldsBatchNorm},

    // ONNX Runtime's layers with quantized weights.
    {"com.microsoft.MatMulNBits", 0, {activation("A", same(floats)), quantized("B", bytes), scaleOf("B", "scales", same(floats)), zeroPointOf("B", "zero_points", numbers).optional(), structure("g_idx", indices).optional(), bias("bias", same(floats)).optional()}, Trait::QuantizedLinear},
    {"com.microsoft.GatherBlockQuantized", 0, {quantized("data", integers), activation("indices", indices), scaleOf("data", "scales", floats), zeroPointOf("data", "zero_points", integers).optional()}},
    {"com.microsoft.DynamicQuantizeMatMul", 0, {activation("A", same(floats)), quantized("B", bytes), scaleOf("B", "b_scale", same(floats)), zeroPointOf("B", "b_zero_point", bytes).optional(), bias("bias", same(floats)).optional()}, Trait::QuantizedLinear},
    {"com.microsoft.MatMulIntegerToFloat", 0, {quantized("A", bytes), quantized("B", bytes), scaleOf("A", "a_scale", same(floats)), scaleOf("B", "b_scale", same(floats)), zeroPointOf("A", "a_zero_point", bytes).optional(), zeroPointOf("B", "b_zero_point", bytes).optional(), bias("bias", same(floats)).optional()}, Trait::QuantizedLinear},
    {"com.microsoft.DynamicQuantizeLSTM", 0, {activation("X", same(floats)), quantized("W", bytes), quantized("R", bytes), learned("B", same(floats)).optional(), activation("sequence_lens", indices).optional(), activation("initial_h", same(floats)).optional(), activation("initial_c", same(floats)).optional(), learned("P", same(floats)).optional(), scaleOf("W", "W_scale", same(floats)), zeroPointOf("W", "W_zero_point", bytes), scaleOf("R", "R_scale", same(floats)), zeroPointOf("R", "R_zero_point", bytes)}},

    // Control flow, in any opset. Loop and Scan have no row, since their bodies say what they take.
    {"If", 0, {activation("cond", bools)}},
    {"SequenceMap", 0, {activation("inputs", any).repeated()}},
};

} // namespace

std::span<const OperatorSpec> getOperators() { return operators; }

const OperatorSpec *findOperator(std::string_view name, int64_t opset) {
  static const auto rowsByName = [] {
    std::multimap<std::string_view, const OperatorSpec *> rows;
    for (const OperatorSpec &row : operators)
      rows.emplace(row.name, &row);
    return rows;
  }();
  const OperatorSpec *found = nullptr;
  for (auto [row, end] = rowsByName.equal_range(name); row != end; ++row)
    if (row->second->since <= opset)
      found = row->second;
  return found;
}

const OperatorSpec *findOperator(const Node &node, int64_t opset) {
  if (node.operatorName.find('.') != std::string_view::npos)
    return nullptr;
  if (node.domain.empty())
    return findOperator(node.operatorName, opset);
  return findOperator(std::string(node.domain) + "." + std::string(node.operatorName), opset);
}

bool isWeightByDefault(const Tensor &tensor) {
  bool isByte = tensor.type == DataType::Int8 || tensor.type == DataType::UInt8 || getPackedBits(tensor.type) != 0;
  return (isFloatType(tensor.type) || isByte) && std::ranges::count(tensor.dims, 0) == 0 &&
         std::ranges::any_of(tensor.dims, [](int64_t size) { return size > 1; });
}

} // namespace inlay::onnx

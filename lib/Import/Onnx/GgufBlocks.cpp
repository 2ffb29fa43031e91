// DequantizePacked: the block formats of GGUF files. Each is a formula for one element of a block.
#include "Operators.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay::onnx_import {
namespace {

Scalar shiftRight(Scalar x, Scalar bits) { return x.apply<arith::ShRUIOp>(bits); }
Scalar shiftRight(Scalar x, int bits) { return shiftRight(x, x.constant(bits)); }
Scalar lowBits(Scalar x, int count) { return x & x.constant((1 << count) - 1); }
Scalar real(Scalar x) { return convert(x, x.builder->getF32Type()); }

Scalar asFloat(Scalar bits) {
  return bits.create<arith::BitcastOp>(bits.builder->getF32Type(), bits.value);
}

/// The bytes of one block. All integers are i32, and no offset is negative.
struct PackedBlock {
  const MapScope &x;
  /// The position in the block of the element that is being decoded.
  Scalar at;

  Scalar byte(Scalar offset) const {
    return convert(x.extract(0, {x.index(0), toIndex(offset)}).withSign(true), at.type());
  }
  Scalar byte(int offset) const { return byte(at.constant(offset)); }
  Scalar signedByte(Scalar offset) const { return (byte(offset) ^ at.constant(128)) - 128; }
  Scalar word(int offset) const {
    Scalar low = byte(offset);
    return low + byte(offset + 1) * 256;
  }
  Scalar half(int offset) const {
    Scalar bits = convert(word(offset), at.builder->getI16Type());
    return real(bits.create<arith::BitcastOp>(at.builder->getF16Type(), bits.value));
  }

  /// Number `index` of the fields of `bits` bits that start at `offset`. They fill the low bits of
  /// `run` bytes, then the next bits of the same bytes, and so on, before they go on to more bytes.
  Scalar field(int offset, int bits, int run, Scalar index) const {
    Scalar plane = index / run, planes = at.constant(8) / bits;
    Scalar start = plane / planes * run + offset;
    Scalar holder = byte(start + index % at.constant(run));
    return lowBits(shiftRight(holder, plane % planes * bits), bits);
  }
  Scalar field(int offset, int bits, int run) const { return field(offset, bits, run, at); }
};

Scalar lookUp(Scalar index, ArrayRef<double> table) {
  Scalar found = real(index).constant(table.front());
  for (auto [at, value] : llvm::drop_begin(llvm::enumerate(table))) {
    Scalar isHere = equal(index, static_cast<double>(at));
    found = choose(isHere, found.constant(value), found);
  }
  return found;
}

Scalar nonLinear(Scalar code) {
  return lookUp(code, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
}

/// Twice the value of a 4-bit float.
Scalar doubledFp4(Scalar code) {
  return lookUp(code, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
}

/// Four bits from `offset + 4` on, and a fifth from the 32 bits before those.
Scalar fiveBits(const PackedBlock &b, int offset) {
  return b.field(offset + 4, 4, 16) + b.field(offset, 1, 1) * 16;
}

/// Q4_K and Q5_K: each 32 elements have a scale, which is number 0, and a negated minimum, both of
/// six bits times a factor.
Scalar getSixBitFactor(const PackedBlock &b, int which) {
  Scalar group = b.at / 32, place = lowBits(group, 2);
  Scalar first = b.byte(place + (4 + 4 * which));
  Scalar later = lowBits(shiftRight(b.byte(place + 12), 4 * which), 4) + shiftRight(first, 6) * 16;
  return b.half(2 * which) * real(choose(group < 4, lowBits(first, 6), later));
}

Scalar decodeQ2K(const PackedBlock &b) {
  Scalar both = b.byte(b.at / 16);
  return b.half(80) * real(lowBits(both, 4)) * real(b.field(16, 2, 32)) -
         b.half(82) * real(shiftRight(both, 4));
}

Scalar decodeQ3K(const PackedBlock &b) {
  Scalar group = b.at / 16, scale = b.field(96, 4, 8, group) + b.field(104, 2, 4, group) * 16;
  return b.half(108) * real(scale - 32) * real(b.field(32, 2, 32) + b.field(0, 1, 32) * 4 - 4);
}

Scalar decodeQ8K(const PackedBlock &b) {
  return asFloat(b.word(0) + b.word(2) * 65536) * real(b.signedByte(b.at + 4));
}

Scalar decodeIq4Xs(const PackedBlock &b) {
  Scalar group = b.at / 32, scale = b.field(4, 4, 1, group) + b.field(2, 2, 1, group) * 16;
  return b.half(0) * real(scale - 32) * nonLinear(b.field(8, 4, 16));
}

/// A byte is a fraction in base 3. Runs of 32, 16 and 4 bytes hold 5, 5 and 4 digits each.
Scalar decodeTq1(const PackedBlock &b) {
  auto pick = [&](int first, int second, int third) {
    Scalar later = choose(b.at < 240, b.at.constant(second), b.at.constant(third));
    return choose(b.at < 160, b.at.constant(first), later);
  };
  Scalar within = b.at - pick(0, 160, 240), run = pick(32, 16, 4);
  Scalar power = convert(lookUp(within / run, {1, 3, 9, 27, 81}), b.at.type());
  Scalar fraction = lowBits(b.byte(pick(0, 32, 48) + within % run) * power, 8);
  return b.half(52) * real(shiftRight(fraction * 3, 8) - 1);
}

Scalar decodeMxfp4(const PackedBlock &b) {
  // Half of two to the power of (byte - 127), which may be subnormal.
  Scalar exponent = b.byte(0);
  Scalar bits = choose(exponent < 2, (exponent + 1) * 0x1p21, (exponent - 1) * 0x1p23);
  return asFloat(bits) * doubledFp4(b.field(1, 4, 16));
}

Scalar decodeNvfp4(const PackedBlock &b) {
  // Half of an 8-bit float with no sign, whose NaN counts as 0.
  Scalar code = b.byte(b.at / 16), magnitude = lowBits(code, 7);
  Scalar scale =
      choose(magnitude < 8, real(magnitude) * 0x1p-10, asFloat((magnitude + 119 * 8) * 0x1p20));
  return choose(equal(code, 127), scale.constant(0), scale) * doubledFp4(b.field(4, 4, 8));
}

using B = const PackedBlock &;
using Formula = Scalar (*)(B);

struct Format {
  StringRef name;
  int64_t elements, bytes;
  /// An element; or with `bits`, its unsigned code, as `inlay.dequantize_blocks` takes it.
  Formula decode;
  int64_t bits = 0;
  /// These are the same for a run of elements. The minimum may be null.
  Formula scale = nullptr, minimum = nullptr;
  int64_t run = 32;
};

Scalar firstHalf(B b) { return b.half(0); }
Scalar secondHalf(B b) { return b.half(2); }
Scalar sixBitScale(B b) { return getSixBitFactor(b, 0); }
Scalar sixBitMinimum(B b) { return -getSixBitFactor(b, 1); }

constexpr auto formats = std::to_array<Format>({
    {"gguf:q4_0", 32, 18, [](B b) { return b.field(2, 4, 16); }, 4, firstHalf},
    {"gguf:q4_1", 32, 20, [](B b) { return b.field(4, 4, 16); }, 4, firstHalf, secondHalf},
    {"gguf:q5_0", 32, 22, [](B b) { return fiveBits(b, 2); }, 5, firstHalf},
    {"gguf:q5_1", 32, 24, [](B b) { return fiveBits(b, 4); }, 5, firstHalf, secondHalf},
    {"gguf:q8_0", 32, 34, [](B b) { return b.signedByte(b.at + 2) + 128; }, 8, firstHalf},
    {"gguf:q8_1", 32, 36, [](B b) { return b.signedByte(b.at + 4) + 128; }, 8, firstHalf},
    {"gguf:q2_k", 256, 84, decodeQ2K},
    {"gguf:q3_k", 256, 110, decodeQ3K},
    {"gguf:q4_k", 256, 144, [](B b) { return b.field(16, 4, 32); }, 4, sixBitScale, sixBitMinimum},
    {"gguf:q5_k", 256, 176, [](B b) { return b.field(48, 4, 32) + b.field(16, 1, 32) * 16; }, 5,
     sixBitScale, sixBitMinimum},
    {"gguf:q6_k", 256, 210, [](B b) { return b.field(0, 4, 64) + b.field(128, 2, 32) * 16; }, 6,
     [](B b) { return b.half(208) * real(b.signedByte(b.at / 16 + 192)); }, nullptr, 16},
    {"gguf:q8_k", 256, 292, decodeQ8K},
    {"gguf:iq4_nl", 32, 18, [](B b) { return b.half(0) * nonLinear(b.field(2, 4, 16)); }},
    {"gguf:iq4_xs", 256, 136, decodeIq4Xs},
    {"gguf:tq1_0", 256, 54, decodeTq1},
    {"gguf:tq2_0", 256, 66, [](B b) { return b.half(64) * real(b.field(0, 2, 32) - 1); }},
    {"gguf:mxfp4", 32, 17, decodeMxfp4},
    {"gguf:nvfp4", 64, 36, decodeNvfp4},
    {"gguf:q1_0", 128, 18, [](B b) { return b.half(0) * real(b.field(2, 1, 1) * 2 - 1); }},
    {"gguf:q2_0", 64, 18, [](B b) { return b.half(0) * real(b.field(2, 2, 1) - 1); }},
});

Scalar decodeElement(const Format &format, B b) {
  Scalar decoded = format.decode(b);
  if (format.bits == 0)
    return decoded;
  Scalar scale = format.scale(b);
  if (!format.minimum)
    return scale * real(decoded - (1 << (format.bits - 1)));
  Scalar scaled = scale * real(decoded);
  return scaled + format.minimum(b);
}

/// A formula at every `step`th position of each block.
Value evaluate(Node &node, const Format &format, Value blocks, int64_t step, Type element,
               function_ref<Scalar(B)> formula) {
  return node.map(
      {getShape(blocks)[0], format.elements / step}, {}, blocks, [&](const MapScope &x) {
        Scalar at = convert(x.index(1), node.builder.getI32Type()) * static_cast<double>(step);
        return convert(formula({x, at}), element);
      });
}

/// A matrix that stays in its codes, or null.
Value keepBlocks(Node &node, const Format &format, Value blocks, const Shape &shape) {
  if (format.bits == 0)
    return {};
  auto build = [&](Formula formula, int64_t step, Type element) {
    return node.reshape(evaluate(node, format, blocks, step, element, formula),
                        {shape[0], shape[1].floorDiv(step)});
  };
  Type parameter =
      format.scale == firstHalf ? node.builder.getF16Type() : Type(node.builder.getF32Type());
  QuantizedBlocks kept = {build(format.decode, 1, node.builder.getI8Type()),
                          build(format.scale, format.run, parameter),
                          format.minimum ? build(format.minimum, format.run, parameter) : Value(),
                          format.bits,
                          format.run,
                          1};
  kept.hasMinimums = format.minimum != nullptr;
  return buildDequantizeBlocks(node, kept);
}

LogicalResult importDequantizePacked(Node &node) {
  if (failed(node.requireAttribute("format")) || failed(node.requireAttribute("shape")))
    return failure();
  StringRef name = node.getString("format");
  const auto *format = llvm::find_if(formats, [&](const Format &f) { return f.name == name; });
  if (format == formats.end())
    return node.refuse("the format '{0}' is not supported; quantize the model to one of {1}", name,
                       llvm::join(llvm::map_range(formats, std::mem_fn(&Format::name)), ", "));
  auto type =
      static_cast<DataType>(std::clamp<int64_t>(node.getInt("output_dtype", 1), 0, maxSize));
  if (!isFloat(type) || node[0].type != DataType::UInt8)
    return node.refuse("it must make floats of uint8, but makes {0} of {1}", toString(type),
                       toString(node[0].type));
  Shape shape(ArrayRef<int64_t>(node.getInts("shape")));
  if (failed(node.checkSizes(shape, "shape")))
    return failure();
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("{0}", *problem);
  if (shape.empty() || !shape.back().exactDiv(format->elements))
    return node.refuse("'shape' must end with a multiple of {0}, but is {1}", format->elements,
                       toString(shape));
  Dim count = product(shape).floorDiv(format->elements);
  if (failed(node.checkShape(0, count * format->bytes)))
    return failure();

  Value blocks = node.reshape(node.quantizedWeight(0), {count, format->bytes});
  Type element = getComputedType(node.builder.getContext(), type);
  Value values =
      element.isF32() && shape.size() == 2 ? keepBlocks(node, *format, blocks, shape) : Value();
  if (!values)
    values =
        evaluate(node, *format, blocks, 1, element, [&](B b) { return decodeElement(*format, b); });
  return node.yield(node.reshape(values, shape), type);
}

} // namespace

void addGgufOperator(OperatorTable &table) {
  table.add("DequantizePacked", importDequantizePacked);
}

} // namespace inlay::onnx_import

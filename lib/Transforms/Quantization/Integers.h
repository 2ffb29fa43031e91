// The forms in which kernels read a quantized tensor. A quantize op gives its readers the form that
// they want straight away, so that one tensor is stored between two layers.
#pragma once

#include "inlay/Dialect/Emitter.h"

namespace inlay::quantization {

/// The dequantize op behind `real`, moved below the reshapes and transposes between them. Null
/// unless there is one, of bytes.
DequantizeOp sinkDequantize(Value real);

/// Whether a parameter is absent, or the same along all axes but `axes`.
bool variesOnlyAlong(Value parameter, ArrayRef<int64_t> axes = {});

/// Bounds of `input - zero`, from what is known of constants and frozen weights.
std::pair<int64_t, int64_t> getCenteredRange(DequantizeOp op);

enum class Form : uint8_t {
  /// f32, with the scale applied.
  Real,
  /// `input - zero` as i16.
  Centered,
  /// Bytes of the kind that kernels multiply. The other kind moves by 128, with its zero point.
  Bytes
};

class Integers {
public:
  explicit Integers(bool hasSignedBytes) : hasSignedBytes(hasSignedBytes) {}

  /// Records how a reader will take the op's result.
  void want(DequantizeOp op, Form form) { forms[op].push_back(form); }
  /// Comes for each quantize op, once all readers are known.
  void chooseStoredForm(QuantizeOp op) { storedForms[op] = getStoredForm(op); }

  /// These build at the op.
  Value getBytes(DequantizeOp op);
  /// As i32.
  Value getZeroOfBytes(DequantizeOp op) const;
  Value getCentered(DequantizeOp op);

  /// The results of the ops themselves.
  Value lower(DequantizeOp op);
  Value lower(QuantizeOp op);

private:
  Form getStoredForm(QuantizeOp op);
  /// The quantize op that makes the op's input with the same zero point, if it stores this form.
  QuantizeOp findSource(DequantizeOp op, Form form);
  Value getRounded(QuantizeOp op);
  Value getBytes(QuantizeOp op);
  Value getDifference(DequantizeOp op, Type type);
  /// What the form of bytes adds to a model's own.
  int64_t getShift(bool isUnsigned) const {
    return (isUnsigned ? 0 : 128) - (hasSignedBytes ? 128 : 0);
  }

  bool hasSignedBytes;
  DenseMap<Operation *, SmallVector<Form, 2>> forms;
  DenseMap<Operation *, Form> storedForms;
  DenseMap<Operation *, Value> rounded;
};

} // namespace inlay::quantization

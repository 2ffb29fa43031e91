// Tensor files in each of their forms, and damaged ones.
#include "Support/Scratch.h"
#include "inlay/TensorIO/Tensor.h"

#include <cmath>

using namespace inlay::tensorio;
using namespace inlay::test;
using namespace std::string_literals;
using inlay::support::asBytes;
using Values = std::vector<double>;

static Values getValues(const Tensor &tensor) {
  Values values(tensor.getElementCount());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = tensor.getElement(i);
  return values;
}

static std::string makeNpy(const std::string &descr, const std::string &shape,
                           const std::string &data, const std::string &fortran = "False") {
  std::string text =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + "}\n";
  return "\x93NUMPY\1\0"s + char(text.size()) + '\0' + text + data;
}

static Values readNpy(const std::string &file) {
  return getValues(valueOf(parseNpy(asBytes(file))));
}
static std::string refuseNpy(const std::string &file) { return errorOf(parseNpy(asBytes(file))); }

TEST(Npy, ReadsEveryForm) {
  EXPECT_EQ(readNpy(makeNpy("'>i2'", "(2,)", "\1\2\xff\xfe")), (Values{258, -2}));
  EXPECT_EQ(readNpy(makeNpy("'|u1'", "(2L, 3L)", "\1\4\2\5\3\6", "True")),
            (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(readNpy(makeNpy("'|i1'", "(2, 2, 2)", "\1\5\3\7\2\6\4\10", "True")),
            (Values{1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(readNpy(makeNpy("'<f2'", "()", "\0\xc1"s)), Values{-2.5});
  EXPECT_EQ(readNpy(makeNpy("'<f8'", "(3, 0)", "", "True")), Values{});
  std::string text = R"({"shape":(1,),"fortran_order":False,"descr":"|b1"})";
  EXPECT_EQ(readNpy("\x93NUMPY\3\0"s + char(text.size()) + "\0\0\0"s + text + "\2"), Values{1});
}

TEST(Npy, RefusesWhatIsNoPlainArray) {
  EXPECT_CONTAINS(refuseNpy(makeNpy("'|O'", "(1,)", "x")), "type '|O'");
  EXPECT_CONTAINS(refuseNpy(makeNpy("[('a', '<f4')]", "(1,)", "1234")), "structured");
  EXPECT_CONTAINS(refuseNpy(makeNpy("'<f4'", "(-1,)", "1234")), "damaged");
  EXPECT_CONTAINS(refuseNpy(makeNpy("'<f4'", "(4294967296, 4294967296)", "")), "damaged");
  std::string axes;
  for (int axis = 0; axis < 65; ++axis)
    axes += "1,";
  EXPECT_CONTAINS(refuseNpy(makeNpy("'|u1'", "(" + axes + ")", "1")), "malformed");
  std::string whole = makeNpy("'<f4'", "(1,)", "1234");
  for (size_t size = 6; size < whole.size(); ++size)
    EXPECT_CONTAINS(refuseNpy(whole.substr(0, size)), "cut short");
}

TEST(Npy, ReadsWhatItWrote) {
  Scratch scratch;
  for (int type = 1; type <= int(ElementType::MAX); ++type) {
    for (const Shape &shape : {Shape{}, Shape{5}, Shape{2, 0}, Shape{3, 1, 40}}) {
      Tensor tensor = valueOf(Tensor::create(ElementType(type), shape));
      tensor.fillRandom(type);
      auto file = valueOf(inlay::support::OutputFile::create(scratch / "t"));
      valueOf(writeNpy(tensor, file));
      valueOf(file.commit());
      Tensor copy = valueOf(valueOf(TensorFile::open(scratch / "t")).read());
      EXPECT_EQ(toString(copy.getType(), copy.getShape()), toString(ElementType(type), shape));
      EXPECT_EQ(getValues(copy), getValues(tensor));
      for (double value : getValues(tensor))
        EXPECT_TRUE(type <= int(ElementType::F64) ? std::abs(value) < 1 && value != 0
                                                  : value == 0 || value == 1)
            << value;
    }
  }
}

TEST(TensorProto, ReadsRawAndTypedData) {
  auto read = [](const std::string &file) {
    return getValues(valueOf(parseTensorProto(asBytes(file))));
  };
  EXPECT_EQ(read("\x08\2\x10\3\x4a\2\5\xff"), (Values{5, -1}));
  EXPECT_EQ(read("\x0a\2\1\2\x10\5\x2a\3\7\xac\2"), (Values{7, 300}));
  EXPECT_EQ(read("\x10\1\x25\0\0\xc0\x3f"s), Values{1.5});
  EXPECT_CONTAINS(errorOf(parseTensorProto(asBytes("\x08\2\x10\3\x4a\2\5"))), "cut short");
  EXPECT_CONTAINS(errorOf(parseTensorProto(asBytes("\x08\3\x10\3\x4a\2\5\6"))), "int8 [3] takes 3");
  EXPECT_CONTAINS(errorOf(parseTensorProto(asBytes("\x10\x08"))), "data type 8");
}

TEST(TensorFile, ReadsRawBytes) {
  Scratch scratch;
  std::string path = scratch.write("a@1", "\1\2\3\4"s);
  auto read = [](const std::string &name, int64_t count) {
    return valueOf(TensorFile::open(name)).readRaw(ElementType::U8, {count});
  };
  EXPECT_EQ(getValues(valueOf(read(path, 4))), (Values{1, 2, 3, 4}));
  EXPECT_EQ(getValues(valueOf(read(path + "@0x1", 2))), (Values{2, 3}));
  EXPECT_CONTAINS(errorOf(read(path, 3)), "too long");
  EXPECT_CONTAINS(errorOf(read(path + "@3", 2)), "cut short");
  EXPECT_CONTAINS(errorOf(TensorFile::open(path + "@99999999999999999999")), "past the end");
  EXPECT_CONTAINS(errorOf(TensorFile::open(scratch.write("x.npy", lfsPointer))), "git lfs pull");
}

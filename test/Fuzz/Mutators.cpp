// Mutates bytes, numbers, protocol buffers and headers.
#include "Mutators.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cstring>
#include <vector>

namespace inlay::fuzz {

uint64_t Dice::changeNumber(uint64_t value) {
  uint64_t step = below(9) - 4;
  switch (below(4)) {
  case 0:
    return value + step;
  case 1:
    return (uint64_t{1} << below(64)) - below(2);
  case 2:
    return below(32);
  default:
    return step;
  }
}

void Dice::change(std::string &bytes) {
  size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(mutation(reinterpret_cast<uint8_t *>(bytes.data()), size, bytes.size()));
}

void Dice::changeInPlace(std::span<char> bytes) {
  if (size_t width = size_t{1} << below(4); below(2) == 0 && bytes.size() >= width) {
    char *place = &bytes[below(bytes.size() / width) * width];
    uint64_t value = 0;
    std::memcpy(&value, place, width);
    value = changeNumber(value);
    std::memcpy(place, &value, width);
    return;
  }
  for (int attempt = 0; attempt < 4 && !bytes.empty(); ++attempt) {
    std::vector<uint8_t> copy(bytes.begin(), bytes.end());
    if (mutation(copy.data(), copy.size(), copy.size()) == copy.size()) {
      std::memcpy(bytes.data(), copy.data(), copy.size());
      return;
    }
  }
}

/// Each with its tag. Empty for what is no message.
static std::vector<std::string> splitFields(const std::string &message) {
  std::vector<std::string> fields;
  try {
    protozero::pbf_reader reader(message);
    for (const char *start = message.data(); reader.next(); start = reader.data().data()) {
      reader.skip();
      fields.emplace_back(start, reader.data().data());
    }
  } catch (const protozero::exception &) {
    return {};
  }
  return fields;
}

static std::string mutateField(const std::string &field, Dice &dice) {
  protozero::pbf_reader reader(field);
  reader.next();
  uint32_t tag = dice.below(32) == 0 ? 1 + dice.below(25) : reader.tag();
  std::string result;
  protozero::pbf_writer writer(result);
  if (reader.wire_type() == protozero::pbf_wire_type::varint) {
    writer.add_uint64(tag, dice.changeNumber(reader.get_uint64()));
  } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
    std::string content = reader.get_string();
    mutateProtobuf(content, dice);
    writer.add_bytes(tag, content);
  } else {
    result = field;
    dice.changeInPlace(result);
  }
  return result;
}

void mutateProtobuf(std::string &message, Dice &dice) {
  std::vector<std::string> fields = splitFields(message);
  if (fields.empty())
    return dice.below(2) == 0 ? dice.change(message) : dice.changeInPlace(message);
  // Of two fields, the longer one holds more that can be changed.
  std::string &one = fields[dice.below(fields.size())], &other = fields[dice.below(fields.size())];
  std::string &longer = one.size() > other.size() ? one : other;
  switch (dice.below(24)) {
  case 0:
    one.clear();
    break;
  case 1:
    one += other;
    break;
  case 2:
    std::swap(one, other);
    break;
  default:
    std::string &chosen = dice.below(2) == 0 ? one : longer;
    chosen = mutateField(chosen, dice);
  }
  message.clear();
  for (const std::string &field : fields)
    message += field;
}

void mutateHeader(std::string &file, size_t offset, size_t width, Dice &dice) {
  size_t start = offset + width, length = 0;
  if (file.size() >= start)
    std::memcpy(&length, &file[offset], width);
  if (file.size() < start || length > file.size() - start)
    return dice.change(file);
  if (dice.below(8) == 0)
    return dice.changeInPlace(std::span(file).subspan(start + length));
  std::string text = file.substr(start, length);
  size_t digit = text.find_first_of("0123456789", dice.below(length + 1));
  if (digit != std::string::npos && dice.below(4) == 0)
    text.replace(digit, 1, std::to_string(dice.changeNumber(text[digit] - '0')));
  else
    dice.change(text);
  file.replace(start, length, text);
  length = text.size();
  std::memcpy(&file[offset], &length, width);
}

} // namespace inlay::fuzz

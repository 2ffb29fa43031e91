// NumPy's .npz: a zip archive of .npy files, which are stored or deflated.
#include "Files.h"

#define ZLIB_CONST
#include <zlib.h>

namespace inlay::sources {
namespace {

/// In a field of 32 bits: the value is in the zip64 record.
constexpr uint64_t elsewhere = 0xffffffff;
/// Deflate cannot do better.
constexpr uint64_t maxRatio = 1032;

struct Member {
  std::string name;
  uint64_t method = 0, checksum = 0, packedBytes = 0, bytes = 0, offset = 0;
};

class ZipReader {
public:
  explicit ZipReader(const SourceFile &file) : file(file) {}

  std::vector<Member> listMembers() const {
    size_t end = file.text.rfind("PK\5\6");
    if (end == std::string_view::npos)
      file.refuseAsDamaged("it is cut short");
    uint64_t count = read(end + 10, 2), bytes = read(end + 12, 4), at = read(end + 16, 4);
    if (end >= 20 && file.slice(end - 20, 4) == "PK\6\7") {
      uint64_t record = read(end - 12, 8);
      expect(record, "PK\6\6");
      count = read(record + 32, 8);
      bytes = read(record + 40, 8);
      at = read(record + 48, 8);
    }
    std::vector<Member> members;
    for (uint64_t last = at + file.slice(at, bytes).size(); at < last;)
      members.push_back(readMember(at));
    if (members.size() != count)
      file.refuseAsDamaged("its directory is incomplete");
    // Members that share their bytes could unpack to any size.
    uint64_t packedBytes = 0;
    for (const Member &member : members)
      packedBytes += file.slice(member.offset, member.packedBytes).size();
    if (packedBytes > file.text.size())
      file.refuseAsDamaged("its members overlap");
    return members;
  }

  /// The result lies in the file or in `storage`.
  std::string_view unpack(const Member &member, std::string &storage) const {
    expect(member.offset, "PK\3\4");
    uint64_t nameBytes = read(member.offset + 26, 2);
    if (file.slice(member.offset + 30, nameBytes) != member.name)
      file.refuseAsDamaged(quote(member.name) + " has two names");
    std::string_view data = file.slice(member.offset + 30 + nameBytes + read(member.offset + 28, 2),
                                       member.packedBytes);
    if (member.method == Z_DEFLATED)
      data = storage = inflateAll(member, data);
    else if (member.method != 0)
      refuse(quote(file.path) + " packs " + quote(member.name) +
             " in a way that NumPy does not; save it with numpy.savez");
    if (crc32_z(0, support::asBytes(data).data(), data.size()) != member.checksum)
      file.refuseAsDamaged("the checksum of " + quote(member.name) + " is wrong");
    return data;
  }

private:
  uint64_t read(uint64_t at, size_t bytes) const {
    uint64_t value = 0;
    std::memcpy(&value, file.slice(at, bytes).data(), bytes);
    return value;
  }

  void expect(uint64_t at, std::string_view signature) const {
    if (file.slice(at, signature.size()) != signature)
      file.refuseAsDamaged("its directory is malformed");
  }

  Member readMember(uint64_t &at) const {
    expect(at, "PK\1\2");
    Member member = {std::string(file.slice(at + 46, read(at + 28, 2))),
                     read(at + 10, 2),
                     read(at + 16, 4),
                     read(at + 20, 4),
                     read(at + 24, 4),
                     read(at + 42, 4)};
    uint64_t extra = at + 46 + member.name.size(), extraEnd = extra + read(at + 30, 2);
    for (; extra + 4 <= extraEnd; extra += 4 + read(extra + 2, 2)) {
      if (read(extra, 2) != 1)
        continue;
      uint64_t next = extra + 4;
      for (uint64_t *field : {&member.bytes, &member.packedBytes, &member.offset})
        if (*field == elsewhere)
          *field = read(std::exchange(next, next + 8), 8);
    }
    at = extraEnd + read(at + 32, 2);
    return member;
  }

  std::string inflateAll(const Member &member, std::string_view packed) const {
    if (member.bytes / maxRatio > packed.size())
      file.refuseAsDamaged("the size of " + quote(member.name) + " is impossible");
    std::string result(member.bytes, 0);
    z_stream stream{};
    stream.next_in = support::asBytes(packed).data();
    stream.next_out = reinterpret_cast<Bytef *>(result.data());
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK) {
      stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, UINT32_MAX);
      stream.avail_out = std::min<uint64_t>(result.size() - stream.total_out, UINT32_MAX);
      status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (status != Z_STREAM_END || stream.total_out != result.size())
      file.refuseAsDamaged(quote(member.name) + " cannot be unpacked");
    return result;
  }

  const SourceFile &file;
};

} // namespace

Checkpoint readNpz(const SourceFile &file) {
  ZipReader zip(file);
  std::vector<Member> members = zip.listMembers();
  for (const Member &member : members)
    if (member.name.ends_with("data.pkl"))
      refuse(quote(file.path) + " is a PyTorch pickle, which only Python can read; save the " +
             "state_dict with safetensors.torch.save_file");
  Checkpoint tensors;
  for (const Member &member : members) {
    std::string storage, name = member.name;
    auto tensor = std::make_shared<const tensorio::Tensor>(
        valueOf(tensorio::parseNpy(support::asBytes(zip.unpack(member, storage))),
                quote(name) + " in " + quote(file.path) + " "));
    if (name.ends_with(".npy"))
      name.resize(name.size() - 4);
    std::string_view bytes(reinterpret_cast<const char *>(tensor->getBytes().data()),
                           tensor->getBytes().size());
    if (!tensors.emplace(name, Array{tensor->getType(), tensor->getShape(), bytes, tensor}).second)
      refuse(quote(file.path) + " is ambiguous: it holds " + quote(name) + " twice");
  }
  return tensors;
}

} // namespace inlay::sources

// Writes a linked binary as a COFF object, for Windows on x86-64.
#include "Object.h"

#include "llvm/Object/COFF.h"

#include <bit>

namespace inlay {

using namespace llvm::COFF;
using namespace llvm::object;

namespace {

/// COFF counts them from 1.
enum SectionNumber : uint8_t { Text = 1, Data };

coff_section defineSection(llvm::StringRef name, uint32_t flags, uint64_t alignment) {
  coff_section section = {};
  llvm::copy(name, section.Name);
  section.Characteristics =
      flags | IMAGE_SCN_MEM_READ | (std::countr_zero(alignment) + 1) * IMAGE_SCN_ALIGN_1BYTES;
  return section;
}

} // namespace

support::Status writeCoff(const ObjectContent &content, const std::string &name,
                          support::OutputFile &file) {
  // The table of strings starts with its own size.
  std::string strings;
  uint32_t stringsBytes = sizeof(stringsBytes);
  auto defineSymbol = [&](const std::string &text, SectionNumber section, uint64_t offset,
                          SymbolStorageClass scope) {
    coff_symbol16 symbol = {};
    symbol.Name.Offset = {llvm::support::ulittle32_t(0), llvm::support::ulittle32_t(stringsBytes)};
    symbol.Value = offset;
    symbol.SectionNumber = section;
    symbol.StorageClass = scope;
    strings += text + '\0';
    stringsBytes += text.size() + 1;
    return symbol;
  };
  std::array symbols = {
      defineSymbol(name + "_code", Text, 0, IMAGE_SYM_CLASS_STATIC),
      defineSymbol(name + "_binary", Data, 0, IMAGE_SYM_CLASS_EXTERNAL),
      defineSymbol(name + "_binary_size", Data, content.sizeOffset, IMAGE_SYM_CLASS_EXTERNAL)};

  coff_relocation relocation = {};
  relocation.VirtualAddress = content.distanceOffset;
  relocation.Type = IMAGE_REL_AMD64_REL32;

  coff_file_header header = {};
  header.Machine = IMAGE_FILE_MACHINE_AMD64;
  header.NumberOfSections = Data;
  header.NumberOfSymbols = symbols.size();
  coff_section text = defineSection(".text", IMAGE_SCN_CNT_CODE | IMAGE_SCN_MEM_EXECUTE,
                                    format::codeAlignment),
               data =
                   defineSection(".rdata", IMAGE_SCN_CNT_INITIALIZED_DATA, format::chunkAlignment);
  text.SizeOfRawData = content.text.size;
  data.SizeOfRawData = content.data.size;
  data.NumberOfRelocations = 1;

  Layout object;
  for (support::Bytes head : {bytesOf(header), bytesOf(text), bytesOf(data)})
    object.append(head);
  text.PointerToRawData = object.append(content.text);
  data.PointerToRawData = object.append(content.data);
  data.PointerToRelocations = object.append(bytesOf(relocation));
  header.PointerToSymbolTable = object.append(bytesOf(symbols));
  object.append(bytesOf(stringsBytes));
  object.append(support::asBytes(strings));
  return object.write(file);
}

} // namespace inlay

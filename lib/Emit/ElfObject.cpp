// Writes a linked binary as an ELF object.
#include "Object.h"

#include "llvm/BinaryFormat/ELF.h"

namespace inlay {

using namespace llvm::ELF;

namespace {

enum SectionNumber : uint8_t {
  Text = 1,
  Data,
  Relocations,
  Symbols,
  Strings,
  StackNote,
  PropertyNote,
  SectionCount
};
enum SymbolNumber : uint8_t { CodeSymbol = 1, BinarySymbol, SizeSymbol, SymbolCount };

/// The GNU property note that lists the control-flow protections which the code supports. A linker
/// enables one for a program only if all its objects list it.
struct FeatureNote {
  explicit FeatureNote(bool isArm) {
    if (!isArm)
      return;
    property = GNU_PROPERTY_AARCH64_FEATURE_1_AND;
    features = GNU_PROPERTY_AARCH64_FEATURE_1_BTI | GNU_PROPERTY_AARCH64_FEATURE_1_PAC |
               GNU_PROPERTY_AARCH64_FEATURE_1_GCS;
  }

  Elf64_Nhdr header = {sizeof(owner), 4 * sizeof(uint32_t), NT_GNU_PROPERTY_TYPE_0};
  std::array<char, 4> owner = {"GNU"};
  uint32_t property = GNU_PROPERTY_X86_FEATURE_1_AND, bytes = sizeof(features),
           features = GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK,
           padding = 0;
};

class ObjectFile {
public:
  uint32_t addString(const std::string &text) {
    strings += text + '\0';
    return strings.size() - text.size() - 1;
  }

  Elf64_Shdr &define(SectionNumber number, const std::string &name, uint32_t type, uint64_t flags,
                     uint64_t alignment) {
    return headers[number] = {addString(name), type, flags, 0, 0, 0, 0, 0, alignment, 0};
  }

  /// The bytes must last until write().
  template <typename Content>
  void fill(SectionNumber number, const Content &content) {
    sections[number].append(content);
  }

  support::Status write(uint16_t machine, support::OutputFile &file) {
    fill(Strings, support::asBytes(strings));
    Elf64_Ehdr header = {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         ET_REL,
                         machine,
                         EV_CURRENT,
                         0,
                         0,
                         0,
                         0,
                         sizeof(Elf64_Ehdr),
                         0,
                         0,
                         sizeof(Elf64_Shdr),
                         SectionCount,
                         Strings};
    Layout object;
    object.append(bytesOf(header));
    for (size_t number = Text; number < SectionCount; ++number) {
      headers[number].sh_offset = object.append(sections[number], headers[number].sh_addralign);
      headers[number].sh_size = sections[number].size;
    }
    header.e_shoff = object.append(bytesOf(headers), alignof(Elf64_Shdr));
    return object.write(file);
  }

private:
  std::array<Elf64_Shdr, SectionCount> headers = {};
  std::array<Layout, SectionCount> sections;
  std::string strings = std::string(1, '\0');
};

} // namespace

support::Status writeElf(const ObjectContent &content, const std::string &name,
                         support::OutputFile &file) {
  ObjectFile object;
  object.define(Text, ".text." + name, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
                format::codeAlignment);
  object.fill(Text, content.text);
  object.define(Data, ".rodata." + name, SHT_PROGBITS, SHF_ALLOC, format::chunkAlignment);
  object.fill(Data, content.data);

  bool isArm = content.isArm;
  Elf64_Rela relocation = {content.distanceOffset, 0, 0};
  relocation.setSymbolAndType(CodeSymbol,
                              isArm ? uint32_t{R_AARCH64_PREL64} : uint32_t{R_X86_64_PC64});
  Elf64_Shdr &relocations = object.define(Relocations, ".rela.rodata." + name, SHT_RELA,
                                          SHF_INFO_LINK, alignof(Elf64_Rela));
  relocations.sh_link = Symbols;
  relocations.sh_info = Data;
  relocations.sh_entsize = sizeof(Elf64_Rela);
  object.fill(Relocations, bytesOf(relocation));

  constexpr uint8_t localCode = STB_LOCAL << 4 | STT_FUNC,
                    globalData = STB_GLOBAL << 4 | STT_OBJECT;
  std::array<Elf64_Sym, SymbolCount> symbols = {};
  symbols[CodeSymbol] = {
      object.addString(name + "_code"), localCode, 0, Text, 0, content.text.size};
  symbols[BinarySymbol] = {
      object.addString(name + "_binary"), globalData, 0, Data, 0, content.binaryBytes};
  symbols[SizeSymbol] = {object.addString(name + "_binary_size"),
                         globalData,
                         0,
                         Data,
                         content.sizeOffset,
                         sizeof(uint64_t)};
  Elf64_Shdr &table = object.define(Symbols, ".symtab", SHT_SYMTAB, 0, alignof(Elf64_Sym));
  table.sh_link = Strings;
  table.sh_info = BinarySymbol;
  table.sh_entsize = sizeof(Elf64_Sym);
  object.fill(Symbols, bytesOf(symbols));

  object.define(Strings, ".strtab", SHT_STRTAB, 0, 1);
  // Without it, linkers make the program's stack executable.
  object.define(StackNote, ".note.GNU-stack", SHT_PROGBITS, 0, 1);
  FeatureNote note(isArm);
  object.define(PropertyNote, ".note.gnu.property", SHT_NOTE, SHF_ALLOC, sizeof(uint64_t));
  object.fill(PropertyNote, bytesOf(note));
  return object.write(isArm ? EM_AARCH64 : EM_X86_64, file);
}

} // namespace inlay

// The files that one run of the compiler writes. Each is written under a temporary name, and all
// are renamed once all are complete.
#include "Outputs.h"

#include "inlay/Emit/Embed.h"
#include "inlay/Support/BuildFiles.h"

namespace inlay {

using support::asBytes;
using support::Status;

Status Outputs::open(const OutputOptions &options, const std::set<std::string> &modelFiles) {
  name = options.name;
  objectFormat = options.objectFormat;
  std::vector<std::string> inputs(modelFiles.begin(), modelFiles.end());
  llvm::append_range(inputs, support::listFilesRead());
  std::vector<std::string> targets;
  for (auto [flag, path, file] : {std::tuple("-o", options.binary, &binaryFile),
                                  {"--object", options.object, &object},
                                  {"--header", options.header, &header},
                                  {"--depfile", options.depfile, &depfile}}) {
    if (path.empty())
      continue;
    if (const std::string *input = support::findReplaced(path, inputs))
      return support::Error{"the output '" + path + "' is the input '" + *input + "'; give " +
                            flag + " another path"};
    if (support::findReplaced(path, targets))
      return support::Error{"'" + path + "' is named for two outputs; give " + flag +
                            " another path"};
    support::Result<support::OutputFile> created = support::OutputFile::create(path);
    if (!created)
      return created.error();
    file->emplace(std::move(*created));
    if (file != &depfile)
      targets.push_back(path);
  }
  if (!depfile)
    return support::ok();
  return depfile->write(asBytes(support::formatDepfile(targets, inputs)));
}

Status Outputs::writeFiles(const format::Binary &binary) {
  if (binaryFile)
    if (support::Result<uint64_t> written = format::writeBinary(binary, *binaryFile); !written)
      return written.error();
  if (!object)
    return support::ok();
  support::Result<std::vector<uint8_t>> bytes = format::serializeBinary(binary);
  if (!bytes)
    return bytes.error();
  format::Reader reader;
  if (format::Problem problem; !reader.open(*bytes, problem))
    return support::Error{std::string("the binary ") + problem.text};
  Status written = writeObject(*bytes, reader, name, objectFormat, *object);
  return written && header ? header->write(asBytes(makeHeader(reader.getMetadata(), name)))
                           : written;
}

Status Outputs::commit() {
  // The build's target is renamed last, so a killed compiler never leaves it newer than the others.
  for (auto step : {&support::OutputFile::sync, &support::OutputFile::commit})
    for (std::optional<support::OutputFile> *file : {&depfile, &header, &object, &binaryFile})
      if (Status done = *file ? ((**file).*step)() : support::ok(); !done)
        return done;
  return support::ok();
}

Status Outputs::write(const format::Binary &binary) {
  Status written = writeFiles(binary);
  return written ? commit() : written;
}

Status Outputs::writeText(const std::string &text) {
  if (!binaryFile)
    llvm::outs() << text;
  Status written = binaryFile ? binaryFile->write(asBytes(text)) : support::ok();
  return written ? commit() : written;
}

} // namespace inlay

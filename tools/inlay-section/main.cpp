// inlay-section: makes a section from new weights, or gets a binary's own.
#include "CommandLine.h"
#include "inlay/Sources/Section.h"
#include "inlay/Support/File.h"

using namespace inlay;

int main(int argc, char **argv) {
  const std::map<std::string, InlaySectionType> types = {
      {"updatable", INLAY_SECTION_UPDATABLE},
      {"weights", INLAY_SECTION_UPDATABLE_WEIGHTS},
      {"quantization", INLAY_SECTION_UPDATABLE_QUANT_PARAM},
      {"adapter", INLAY_SECTION_ADAPTER}};
  sources::SectionRequest request;
  std::string source, type;
  bool listAll = false;

  CLI::App app("Makes the sections that update a context binary.", "inlay-section");
  app.require_subcommand(1);
  app.footer(R"(Examples:
  inlay-section make model.inlay --from tuned.onnx -o tuned.section
  inlay-section make model.inlay --from adapter/ -o adapter.section --portable
  inlay-section get model.inlay -o base.section

Status: 0 success, 1 a refused input, 2 a wrong call.)");
  CLI::App *make = app.add_subcommand("make", "Make a section from new weights");
  CLI::App *get = app.add_subcommand("get", "Get a section of the binary's own values");
  for (CLI::App *command : {make, get}) {
    command->add_option("BINARY", request.binary, "Compiled with --updatable or --lora")
        ->type_name("")
        ->required();
    command->add_option("-o,--output", request.output, "The section to write")
        ->type_name("FILE")
        ->required();
    command->add_option("--graph", request.graph, "Only this graph of the binary")
        ->type_name("NAME");
    command->add_flag("--portable", request.isPortable,
                      "Hold raw tensors, which fit any compilation of the model");
    command->add_option("--type", type, "What the section holds (default: all)")
        ->check(CLI::IsMember(types));
    command->add_option("--depfile", request.depfile, "List the files that were read, for a build")
        ->type_name("FILE");
  }
  make->add_option(
          "--from", source,
          "A retrained ONNX or TFLite file, a .safetensors or .npz checkpoint, a folder with "
          "model.safetensors or its shards, or a PEFT adapter's folder")
      ->type_name("SOURCE")
      ->required();
  make->add_flag("--changed-only", request.hasChangesOnly,
                 "Leave out what equals the base, to which applying the section then returns");
  make->add_option("--ignore", request.ignore,
                   "Leave out the source's tensors of this name, which the model does not use")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  make->add_flag("-v,--verbose", listAll, "Name every tensor that is taken, kept or ignored");

  support::ReadLog responseFiles;
  return tool::runTool(app, argc, argv, [&] {
    request.otherInputs = responseFiles.paths;
    request.type = type.empty() ? 0 : types.at(type);
    std::string report =
        tool::valueOf(*make ? sources::makeSection(request, source, listAll)
                            : sources::getSection(request, type.empty() ? INLAY_SECTION_UPDATABLE
                                                                        : request.type));
    std::fputs(report.c_str(), stdout);
  });
}

// inlay-run: executes, times and profiles a context binary.
#include "CommandLine.h"
#include "Run.h"

using namespace inlay::tool;

int main(int argc, char **argv) {
  RunOptions options;
  CLI::App app("Executes, times and profiles a context binary.", "inlay-run");
  auto hasName = [](const std::string &text) -> std::string {
    return text.find('=') == std::string::npos ? "'" + text + "' is not NAME=FILE" : "";
  };
  app.add_option("MODEL", options.binary, "A binary from inlay-compile")->type_name("")->required();
  app.add_option("--input", options.inputs,
                 "FILE is .npy, ONNX .pb, or raw bytes as PATH[@OFFSET]; repeatable")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false)
      ->check(hasName);
  // If --input took them all itself, it would also take a MODEL that follows it.
  std::vector<std::string> moreInputs;
  app.add_option("NAME=FILE", moreInputs, "Further inputs, with no need to repeat --input")
      ->type_name("")
      ->check(hasName);
  app.add_flag("--random-inputs", options.randomInputs,
               "Fill the other inputs: floats in (-1, 1), integers 0 or 1");
  app.add_option("--seed", options.seed, "Of random operators and random inputs (default: 0)")
      ->type_name("N");
  app.add_option("--output-dir", options.outputFolder,
                 "Write DIR/0.npy, DIR/1.npy, ... in place of a summary")
      ->type_name("DIR");
  app.add_option("--graph", options.graph, "Which graph, if there are several")->type_name("NAME");
  app.add_option("--section", options.section, "Run with this section, from inlay-section")
      ->type_name("FILE");
  app.add_option("--threads", options.threads, "Default: all CPUs that the process may use")
      ->type_name("N")
      ->check(CLI::Range(1, int(INLAY_MAX_THREADS)).description(""));
  app.add_option("--repeat", options.repeat, "Time N executions, after one to warm up")
      ->type_name("N")
      ->check(CLI::Range(1, 100'000'000).description(""));
  app.add_flag("--profile", options.profile,
               "Give each layer's median time, and how near it is to the machine's limit");
  app.add_option("--trace", options.trace, "Write the profile as a Chrome trace; implies --profile")
      ->type_name("FILE");
  app.add_flag("--json", options.json, "Print only the times, as JSON");
  app.add_flag("--verify", options.verify, "Verify the weights' checksums too while loading");
  app.footer(R"(Examples:
  inlay-run model.inlay --input image=cat.npy --output-dir out
  inlay-run model.inlay --input ids=batch.bin@0 --input mask=batch.bin@1024
  inlay-run model.inlay --section tuned.section --input image=cat.npy
  inlay-run model.inlay --random-inputs --repeat 20 --profile

Status: 0 success, 1 a refused input or a failed run, 2 a wrong call.)");
  return runTool(app, argc, argv, [&] {
    options.inputs.insert(options.inputs.end(), moreInputs.begin(), moreInputs.end());
    options.profile |= options.trace.has_value();
    run(options);
  });
}

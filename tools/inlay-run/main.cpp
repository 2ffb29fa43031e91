// inlay-run: executes, times and profiles a context binary.
#include "CommandLine.h"
#include "Run.h"

#include <charconv>

using namespace inlay::tool;

/// A name may hold '=' too.
static std::optional<std::pair<std::string, int64_t>> parseDim(const std::string &text) {
  size_t at = text.rfind('=');
  if (at == std::string::npos || at == 0)
    return std::nullopt;
  int64_t size = 0;
  const char *end = text.data() + text.size();
  std::from_chars_result parsed = std::from_chars(text.data() + at + 1, end, size);
  if (parsed.ec != std::errc() || parsed.ptr != end)
    return std::nullopt;
  return std::pair(text.substr(0, at), size);
}

int main(int argc, char **argv) {
  RunOptions options;
  CLI::App app("Executes, times and profiles a context binary.", "inlay-run");
  auto hasName = [](const std::string &text) -> std::string {
    return text.find('=') == std::string::npos ? "'" + text + "' is not NAME=FILE" : "";
  };
  app.add_option("MODEL", options.binary, "A binary from inlay-compile")->type_name("")->required();
  app.add_option("--input", options.inputs,
                 "An input or state. FILE is .npy, ONNX .pb, or raw bytes as PATH[@OFFSET]; "
                 "repeatable")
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
  std::vector<std::string> dims;
  app.add_option("--dim", dims,
                 "A size of the random or raw inputs (default: the largest that the graph takes); "
                 "repeatable")
      ->type_name("NAME=N")
      ->allow_extra_args(false)
      ->check([](const std::string &text) -> std::string {
        return parseDim(text) ? "" : "'" + text + "' is not NAME=N, with one whole number";
      });
  app.add_option("--seed", options.seed, "Of random operators and random inputs (default: 0)")
      ->type_name("N");
  app.add_option("--output-dir", options.outputFolder,
                 "Write DIR/0.npy, DIR/1.npy, ... in place of a summary")
      ->type_name("DIR");
  app.add_option("--load-state", options.loadState, "Start from the state in DIR/NAME.npy")
      ->type_name("DIR");
  app.add_option("--save-state", options.saveState, "Write the state after the run to DIR/NAME.npy")
      ->type_name("DIR");
  app.add_option("--graph", options.graph, "Which graph, if there are several")->type_name("NAME");
  CLI::Option *section =
      app.add_option("--section", options.section, "Run with this section, from inlay-section")
          ->type_name("FILE");
  app.add_option("--row-sections", options.rowSections,
                 "An adapter's section for each row of the batch; - is the base")
      ->type_name("FILE,FILE...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->excludes(section);
  CLI::Option *trust =
      app.add_option("--trust", options.trustedKeys,
                     "Take only files that this key of minisign has signed; repeatable")
          ->type_name("KEY.pub")
          ->allow_extra_args(false);
  app.add_option("--min-binary-version", options.minimumBinaryVersion,
                 "Refuse a binary that is signed as older")
      ->type_name("N")
      ->check(CLI::Range(uint64_t(0), uint64_t(INT64_MAX)).description(""))
      ->needs(trust);
  app.add_option("--min-section-version", options.minimumSectionVersion,
                 "Refuse a section that is signed as older")
      ->type_name("N")
      ->check(CLI::Range(uint64_t(0), uint64_t(INT64_MAX)).description(""))
      ->needs(trust);
  app.add_option("--threads", options.threads, "Default: all CPUs that the process may use")
      ->type_name("N")
      ->check(CLI::Range(1, int(INLAY_MAX_THREADS)).description(""));
  app.add_option("--repeat", options.repeat, "Time N executions, after one to warm up")
      ->type_name("N")
      ->check(CLI::Range(1, 100'000'000).description(""));
  app.add_flag("--profile", options.profile,
               "Give each layer's median time, and how near it is to the machine's limit");
  std::string order;
  app.add_option("--sort", order,
                 "List the profile by step (default) or by time; implies --profile")
      ->check(CLI::IsMember({"step", "time"}));
  app.add_option("--trace", options.trace, "Write the profile as a Chrome trace; implies --profile")
      ->type_name("FILE");
  app.add_flag("--json", options.json, "Print only the times, as JSON");
  app.add_flag("--verify", options.verify, "Verify the weights' checksums too while loading");
  app.footer(R"(Examples:
  inlay-run model.inlay --input image=cat.npy --output-dir out
  inlay-run model.inlay --input ids=batch.bin@0 --input mask=batch.bin@1024
  inlay-run model.inlay --section tuned.section --input image=cat.npy
  inlay-run model.inlay --random-inputs --dim seq=128 --repeat 20 --profile

Status: 0 success, 1 a refused input or a failed run, 2 a wrong call.)");
  return runTool(app, argc, argv, [&] {
    options.inputs.insert(options.inputs.end(), moreInputs.begin(), moreInputs.end());
    for (const std::string &text : dims)
      if (auto dim = parseDim(text))
        options.dims.push_back(*dim);
    options.profile |= options.trace || !order.empty();
    options.sortsByTime = order == "time";
    run(options);
  });
}

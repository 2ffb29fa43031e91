// inlay-inspect: describes and verifies a context binary or a section.
#include "CommandLine.h"
#include "Inspect.h"

using namespace inlay::tool;

int main(int argc, char **argv) {
  std::string path;
  bool asJson = false;
  CLI::App app("Verifies a context binary or a section, and lists its graphs, tensors and code.",
               "inlay-inspect");
  app.add_option("FILE", path, "From inlay-compile or inlay-section")->type_name("")->required();
  app.add_flag("--json", asJson, "Print the description as JSON");
  std::vector<std::string> keys;
  app.add_option("--trust", keys, "Require a signature by this key of minisign; repeatable")
      ->type_name("KEY.pub")
      ->allow_extra_args(false);
  app.footer(R"(Examples:
  inlay-inspect model.inlay
  inlay-inspect tuned.section --json

Status: 0 the file is sound, 1 it is refused, 2 a wrong call.)");
  return runTool(app, argc, argv, [&] { inspect(path, asJson, keys); });
}

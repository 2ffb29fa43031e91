// Parses a tool's arguments, runs it, and turns the outcome into an exit status.
#pragma once

#include "Tool.h"
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/Support/BuildFiles.h"

#include <CLI/CLI.hpp>

#include <cstdio>

namespace inlay::tool {

template <typename Body>
int runTool(CLI::App &app, int argc, char **argv, Body body) {
  platform::prepareTool(argc, argv);
  std::string name = app.get_name();
  try {
    // On Windows, CLI11 would take a path that starts with a slash for a flag.
    for (CLI::App *command : app.get_subcommands({}))
      command->allow_windows_style_options(false);
    app.allow_windows_style_options(false);
    app.set_version_flag("--version", name + " " INLAY_VERSION);
    app.footer("@FILE stands for the arguments in FILE.\n\n" + app.get_footer());
    support::Result<std::vector<std::string>> arguments = support::expandResponseFiles(argc, argv);
    if (!arguments)
      throw CLI::FileError(arguments.error().message);
    app.parse(std::vector<std::string>(arguments->rbegin(), arguments->rend()));
    body();
    if (std::fflush(stdout) != 0 || std::ferror(stdout))
      refuse("cannot write to the standard output");
    return Success;
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    std::fprintf(stderr, "%s: error: %s\nSee %s --help.\n", name.c_str(), error.what(),
                 name.c_str());
    return WrongCall;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s: error: %s\n", name.c_str(), error.what());
    return Refused;
  }
}

} // namespace inlay::tool

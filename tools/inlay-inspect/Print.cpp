// Prints from the same JSON that scripts get, so that the two never differ.
#include "Print.h"

namespace inlay::tool {

static std::string text(const Json &value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

static std::string withUnit(double value, const char *unit) {
  const char *prefix = "";
  for (const char *larger : {"k", "M", "G", "T"}) {
    if (value < 999.5)
      break;
    value /= 1000;
    prefix = larger;
  }
  char buffer[64];
  std::snprintf(buffer, sizeof(buffer), "%.3g %s%s", value, prefix, unit);
  return buffer;
}

static void printLine(const std::string &line) { std::puts(line.c_str()); }

static std::string describeTensor(const Json &tensor) {
  std::string dims;
  for (const Json &dim : tensor["shape"])
    dims += (dims.empty() ? "" : ", ") + text(dim);
  return text(tensor["name"]) + ": " + text(tensor["type"]) + " [" + dims + "]";
}

static std::string describeQuantization(const Json &tensor) {
  if (!tensor.contains("quantization"))
    return "";
  const Json &given = tensor["quantization"];
  if (given["scales"].size() != 1)
    return ", " + std::to_string(given["scales"].size()) + " scales along axis " +
           text(given["axis"]);
  char scale[32];
  std::snprintf(scale, sizeof(scale), "%.9g", given["scales"][0].get<float>());
  return std::string(", scale ") + scale + ", zero point " + text(given["zero_points"][0]);
}

static void printGraph(const Json &graph) {
  printLine("\ngraph " + text(graph["name"]));
  for (const Json &symbol : graph["symbols"])
    printLine("  symbol  " + text(symbol["name"]) + ": " + text(symbol["lower"]) + " to " +
              text(symbol["upper"]));
  for (auto [key, label] : {std::pair("inputs", "  input   "), {"outputs", "  output  "}})
    for (const Json &tensor : graph[key])
      printLine(label + describeTensor(tensor) + describeQuantization(tensor) +
                (tensor.contains("alias") ? ", also called " + text(tensor["alias"]) : ""));
  for (const Json &state : graph["states"])
    printLine("  state   " + describeTensor(state) +
              (state.contains("length") ? ", grows to " + text(state["next_length"]) : "") +
              (state.contains("filled_at_zero")
                   ? ", filled when " + text(state["filled_at_zero"]) + " is 0"
                   : ""));
  for (const Json &guard : graph["guards"])
    printLine("  guard   " + text(guard["node"]) + ": " + text(guard["condition"]) +
              (guard["on_inputs"] ? "" : ", checked during a run"));
  if (graph.contains("row_obstacle"))
    printLine("  all rows of a batch need one adapter: " + text(graph["row_obstacle"]));
  for (const Json &tensor : graph["updatable"]) {
    std::string path = text(tensor["path"]);
    std::printf("  %-8s%s%s%s%s\n", text(tensor["role"]).c_str(), describeTensor(tensor).c_str(),
                path.empty() ? "" : " of ", path.c_str(),
                tensor["left_to_base"] ? ", left to the base" : "");
  }
}

void printForPeople(const std::string &path, const Json &json) {
  const Json &section = json["section"];
  std::string kind = section.is_null()
                         ? "context binary"
                         : (section["portable"] ? "portable " : "prepared ") +
                               text(section["type"]) + " section" +
                               (section["changed_only"] ? ", with only the changes," : "");
  printLine(path + ": a " + kind + " of " + withUnit(json["bytes"], "B") + ", format " +
            text(json["format_version"]) + ", from " + text(json["producer"]) +
            "; all checksums hold");
  if (const Json &signature = json["signature"]; !signature.is_null())
    printLine(signature["key"].is_null()
                  ? "Its signature cannot be read"
                  : "Signed by the key " + text(signature["key"]) + " as version " +
                        text(signature["version"]) +
                        (signature["verified"] ? "; the signature holds"
                                               : "; give --trust to verify that"));
  if (section.is_null())
    printLine(json["target_here"].is_null()
                  ? "It " + text(json["refusal_here"])
                  : "This machine runs its " + text(json["target_here"]) + " code");
  for (const char *id : {"model_id", "layout_id"})
    if (!json[id].is_null())
      printLine((section.is_null() ? "" : "base ") + (id + (": " + text(json[id]))));
  for (const auto &property : json["properties"].items())
    printLine(property.key() + ": " + text(property.value()));
  for (const Json &graph : json["graphs"])
    printGraph(graph);
  for (const Json &code : json["code"]) {
    printLine("\ncode " + text(code["target"]) + ", ABI " + text(code["abi_version"]));
    for (const Json &entry : code["entries"])
      printLine("  " + text(entry["graph"]) + ": " + text(entry["steps"]) + " steps, " +
                withUnit(entry["flops"], "FLOP") + ", arena " +
                withUnit(entry["arena_bytes"], "B") + ", scratch " +
                withUnit(entry["scratch_bytes"], "B") + " for each thread");
  }
  std::printf("\n%12s %12s  %s\n", "offset", "bytes", "chunk");
  for (const Json &chunk : json["chunks"]) {
    std::string name = text(chunk["name"]);
    std::printf("%12s %12s  %s%s%s\n", text(chunk["offset"]).c_str(), text(chunk["bytes"]).c_str(),
                text(chunk["kind"]).c_str(), name.empty() ? "" : " ", name.c_str());
  }
}

} // namespace inlay::tool

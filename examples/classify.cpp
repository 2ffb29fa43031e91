// Runs a classifier of one float input on a ramp, and prints the class with the highest score.
// Usage: inlay-example-classify MODEL.inlay
#include <inlay/inlay.hpp>

#include <iostream>
#include <numeric>

static void classify(const char *path) {
  inlay::Context context(path);
  inlay::Graph graph = context.getGraph();
  inlay::Execution execution(graph);
  inlay::Shape shape = graph.getInput(0).shape;
  std::ranges::replace(shape.dims, -1, 1); // A dimension that varies.
  std::vector<float> input(shape.countElements());
  std::iota(input.begin(), input.end(), 0.0F);
  execution.setInput(0, input, shape);
  std::vector<float> scores(execution.getOutputSize(0));
  execution.setOutput(0, scores);
  execution.run();
  std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << "\n";
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::cerr << "usage: inlay-example-classify MODEL.inlay\n";
    return 2;
  }
  try {
    classify(argv[1]);
  } catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
  return 0;
}

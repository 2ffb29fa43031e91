// What a PEFT adapter's adapter_config.json says about the computation.
#pragma once

#include "Files.h"

#include <functional>

namespace inlay::sources {

class AdapterConfig {
public:
  /// Refuses, by the name of its key, whatever asks for more than plain low-rank products.
  explicit AdapterConfig(const SourceFile &file);

  /// `layer` is a module path, without PEFT's own prefix.
  double getRank(const std::string &layer) const { return rank(layer); }
  double getScaling(const std::string &layer) const;
  bool hasTrainedBiases() const { return trainsBiases; }

private:
  std::function<double(const std::string &)> rank, alpha;
  bool isRankStabilized = false, trainsBiases = false;
};

} // namespace inlay::sources

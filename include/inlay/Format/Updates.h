// The writer's structs for what can be updated in a binary, and for the authoring part.
#pragma once

#include "inlay/Format/Container.h"
#include "inlay/Format/Metadata_generated.h"
#include "inlay/Format/Values.h"
#include "inlay/Support/Result.h"
#include "inlay/abi.h"

#include <optional>
#include <string>
#include <vector>

namespace inlay::format {

class Reader;
using fb::ElementType;
using fb::Role;

struct RawUse {
  uint32_t graph = 0;
  /// The number of the weight's first site (a use of it by a node) in that graph's manifest. For an
  /// adapter's slot, the site of its layer's matrix. Together with the role, it identifies the
  /// tensor in another compilation of the model.
  uint32_t site = 0;
};

/// An updatable tensor, as the model has it. Its role gives its part.
struct RawTensor {
  /// The name that inlayContextUpdateTensor takes. It is unique in a graph.
  std::string name;
  ElementType type = ElementType::F32;
  /// A slot's are [in, rank] for LoraA and [rank, out] for LoraB.
  std::vector<int64_t> dims;
  Role role = Role::Weight;
  /// The module path; for a slot, its layer's.
  std::string path = {};
  /// One for each graph that has it.
  std::vector<RawUse> uses = {};
  /// All of its bytes, or none for zeros. The writer takes the digest, and stores them only if a
  /// recipe needs them beside another updatable tensor.
  Bytes value = {};
  fb::Domain domain = fb::Domain::Any;
};

/// What kernels read. Its part is that of its recipe's raw inputs, or mixedPart if those differ.
struct PreparedTensor {
  uint32_t part = weightsPart;
  /// The base's bytes. Padding that the recipe does not write must be zero.
  Bytes value = {};
};

struct RecipeInput {
  /// An index into Updates::raw; or none, and the input is `constant`, such as a frozen weight.
  std::optional<uint32_t> raw = std::nullopt;
  Bytes constant = {};
};

/// One call of a prepare function, with at least one raw input.
struct Recipe {
  /// An index into each PrepareCode's `entries`. With none, the one output is the one input.
  std::optional<uint32_t> function = std::nullopt;
  std::vector<RecipeInput> inputs = {};
  /// Indices into Updates::prepared. Each is the output of one recipe. One that is in no graph's
  /// table is not stored.
  std::vector<uint32_t> outputs = {};
};

struct PrepareEntry {
  uint64_t offset = 0;
  int64_t arenaBytes = 0, scratchBytes = 0;
};

/// The prepare functions for one kind of authoring machine.
struct PrepareCode {
  /// One of getCpuLevels().
  std::string level;
  Bytes image;
  std::vector<PrepareEntry> entries;
};

// The next six mirror the manifest of a model (inlay/Model/Manifest.h).

struct CheckpointName {
  std::string name;
  bool isTransposed = false;
  uint32_t part = 0;
};

struct LinearLayer {
  int64_t inFeatures = 0, outFeatures = 0;
  bool isOutByIn = false;
};

struct Site {
  uint32_t number = 0;
  std::string modulePath = {};
  std::vector<CheckpointName> checkpointNames = {};
  bool isFolded = false;
  std::optional<LinearLayer> linear = std::nullopt;
  std::vector<int64_t> partSizes = {};
  std::optional<float> gainMean = std::nullopt;

  /// Whether the parts make up exactly this many output features.
  bool hasPartsOf(int64_t features) const {
    for (int64_t size : partSizes) {
      if (size < 1 || size > features)
        return false;
      features -= size;
    }
    return features == 0;
  }
};

struct Derivation {
  std::vector<std::string> parameters;
  bool isComplete = false, isComputed = false;
};

struct OriginWeight {
  std::string name;
  ElementType type = ElementType::F32;
  std::vector<int64_t> dims;
  /// Digests of the compiled value: as stored, and rounded to f16 and to bf16.
  Hash stored = {}, asF16 = {}, asBF16 = {};
  std::vector<Site> sites = {};
  /// Its index in Updates::raw; none if it is frozen.
  std::optional<uint32_t> raw = std::nullopt;
  Derivation derivation = {};
};

/// The model that one graph was compiled from.
struct Origin {
  Hash structure = {};
  std::vector<OriginWeight> weights = {};
  /// Named initializers that count as the graph's structure and not as weights, such as shapes.
  /// They have no sites.
  std::vector<OriginWeight> constants = {};
  std::optional<Hash> structureWithBiases = std::nullopt;
};

/// For each part, the prepared tensors that `updatable[part]` of the ABI points at, in order.
using Tables = std::array<std::vector<uint32_t>, INLAY_ABI_UPDATABLE_PARTS>;

/// If `raw` is empty, none of this is written.
struct Updates {
  std::vector<RawTensor> raw;
  std::vector<PreparedTensor> prepared;
  /// One for each graph.
  std::vector<Tables> tables;

  // The authoring part.
  std::vector<Recipe> recipes;
  std::vector<PrepareCode> prepareCodes;
  /// One for each graph.
  std::vector<Origin> origins;
  /// Leaves the authoring part out. Such a binary takes prepared sections, and makes none.
  bool isStripped = false;
};

/// What a tool needs to match a source of new weights with a binary.
struct Provenance {
  /// The updatable tensors, without their values.
  std::vector<RawTensor> raw;
  /// One for each graph.
  std::vector<Origin> origins;
};

/// The error's text is meant to follow the file's name: "has nothing updatable; ...".
support::Result<Provenance> readProvenance(const Reader &reader);

} // namespace inlay::format

// Picks, among a binary's images, one that this CPU runs and that is safe on this system.
#include "inlay/Format/Cpu.h"
#include "inlay/Format/Reader.h"
#include "inlay/abi.h"

namespace inlay::format {

using Kind = Problem::Kind;

template <typename AnyCode>
static bool isForHostArchitecture(const AnyCode &code) {
  return code.architecture()->string_view() == getHostArchitecture();
}

template <typename AnyCode>
static bool runsHere(const AnyCode &code) {
  for (const flatbuffers::String *feature : *code.features())
    if (!hostHasFeature(feature->string_view()))
      return false;
  return isForHostArchitecture(code);
}

/// A new version only adds to the environment, so older code still finds all that it knows.
static bool isKnownAbi(uint32_t version) { return version >= 1 && version <= INLAY_ABI_VERSION; }

static void explainGuarantees(uint32_t missing, Problem &problem) {
  problem.set(Kind::Incompatible, "has code that is unsafe on this system, since it %s",
              missing & INLAY_ABI_PROBES_STACK   ? "does not probe the stack"
              : missing & INLAY_ABI_RESERVES_X18 ? "uses the register x18"
                                                 : "keeps data below the stack pointer");
}

std::optional<uint32_t> Reader::choosePrepareCode(const fb::Authoring &authoring,
                                                  uint32_t guarantees, Problem &problem) {
  problem.set(Kind::UnsupportedCpu,
              "has no prepare code that this %s machine runs; use a prepared section, made on a "
              "machine like the one that compiled it",
              getHostArchitecture());
  for (uint32_t i = 0; i < authoring.codes()->size(); ++i) {
    const fb::PrepareCode &code = *authoring.codes()->Get(i);
    if (!runsHere(code) || !isKnownAbi(code.abiVersion()))
      continue;
    uint32_t missing = guarantees & ~code.guarantees();
    if (missing == 0)
      return i;
    explainGuarantees(missing, problem);
  }
  return std::nullopt;
}

static void explainCpu(const fb::Metadata &metadata, Problem &problem) {
  problem.set(Kind::UnsupportedCpu, "has no code that this CPU runs: ");
  for (const fb::Code *code : *metadata.codes()) {
    problem.append("its %s code needs", code->level()->c_str());
    if (!isForHostArchitecture(*code))
      problem.append(" an %s CPU", code->architecture()->c_str());
    else
      for (const flatbuffers::String *feature : *code->features())
        if (!hostHasFeature(feature->string_view()))
          problem.append(" %s", feature->c_str());
    problem.append("; ");
  }
  problem.append("compile the model again with --target %s", getHostLevel().name);
}

const fb::Code *Reader::chooseCode(Problem &problem, uint32_t guarantees) const {
  const fb::Code *best = nullptr, *otherAbi = nullptr, *unsafe = nullptr;
  for (const fb::Code *code : *metadata->codes()) {
    if (!runsHere(*code))
      continue;
    if (!isKnownAbi(code->abiVersion()))
      otherAbi = code;
    else if (guarantees & ~code->guarantees())
      unsafe = code;
    else if (!best || code->features()->size() > best->features()->size())
      best = code;
  }
  if (!best && unsafe)
    explainGuarantees(guarantees & ~unsafe->guarantees(), problem);
  else if (!best && otherAbi)
    problem.set(Kind::Incompatible, "has code for ABI version %u, and this runtime has %d",
                otherAbi->abiVersion(), INLAY_ABI_VERSION);
  else if (!best)
    explainCpu(*metadata, problem);
  return best;
}

} // namespace inlay::format

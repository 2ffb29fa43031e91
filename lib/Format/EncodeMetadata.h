// Turns the writer's structs into the metadata chunk.
#pragma once

#include "inlay/Format/Writer.h"

namespace inlay::format {

/// Code number i lies in chunk `firstCodeChunk + i`. Every level must be known.
flatbuffers::DetachedBuffer encodeMetadata(const Binary &binary, uint32_t firstCodeChunk);

} // namespace inlay::format

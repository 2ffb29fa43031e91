// The description of a file, as text for people.
#pragma once

#include "Json.h"

namespace inlay::tool {

void printForPeople(const std::string &path, const Json &json);

} // namespace inlay::tool

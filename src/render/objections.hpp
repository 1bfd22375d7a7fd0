#pragma once

#include <string>
#include <vector>

#include "model/objection.hpp"

namespace flaky::render {

/// One plain sentence.
std::string describe(const Objection& objection);
std::vector<std::string> sentences(const std::vector<Objection>& objections);

}  // namespace flaky::render

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/objection.hpp"

namespace flaky::render {

/// How test and file names appear in a sentence. Backticks are for `markdown::prose`.
enum class Names : std::uint8_t { bare, in_backticks };

std::string describe(const Objection& objection, Names names = Names::bare);
std::vector<std::string> sentences(const std::vector<Objection>& objections,
                                   Names names = Names::bare);

}  // namespace flaky::render

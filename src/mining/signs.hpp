#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mining/words.hpp"

/// The signs of a flakiness report, such as "passes on a re-run". They are data:
/// data/signs.json.
namespace flaky::mining {

/// One bit for each sign.
using SignSet = std::uint64_t;
inline constexpr std::size_t kMaxSigns = 64;

SignSet find_signs(std::span<const Word> words);

/// Log-odds for flakiness; 0 without signs. A sign in the title counts for more.
float weigh_signs(SignSet in_title, SignSet elsewhere);

/// The signs that speak for flakiness, in words, strongest first.
std::vector<std::string> describe_signs(SignSet signs);

}  // namespace flaky::mining

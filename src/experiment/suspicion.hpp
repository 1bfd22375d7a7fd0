#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace flaky::experiment {

/// The positions of `candidates`, first those that share the rarest words with `victim`, and among
/// equals the later ones. The texts are tests' names, code and errors.
std::vector<std::size_t> rank_by_shared_words(std::string_view victim,
                                              const std::vector<std::string>& candidates);

}  // namespace flaky::experiment

#include "model/diagnosis.hpp"

#include <algorithm>
#include <array>

namespace flaky {
namespace {

constexpr std::array<std::string_view, 6> kBasisNames{"unknown", "experiment", "message",
                                                      "source",  "history",    "model"};

}  // namespace

std::string_view name_of(CauseBasis basis) {
  return kBasisNames.at(static_cast<std::size_t>(basis));
}

CauseBasis Diagnosis::basis() const {
  if (shown) return CauseBasis::experiment;
  if (cause == kUnknownCause || evidence.empty()) return CauseBasis::unknown;
  // The strongest sign comes first.
  const auto* const found = std::ranges::find(kBasisNames, evidence.front().kind);
  return found == kBasisNames.end() ? CauseBasis::unknown
                                    : static_cast<CauseBasis>(found - kBasisNames.begin());
}

}  // namespace flaky

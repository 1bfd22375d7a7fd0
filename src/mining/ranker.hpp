#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mining/issue_tracker.hpp"
#include "mining/vectors.hpp"

namespace flaky::mining {

// The signs of a flakiness report, such as "passes on a re-run". They are data:
// data/signs.json.

/// One bit for each sign.
using SignSet = std::uint64_t;
inline constexpr std::size_t kMaxSigns = 64;

SignSet find_signs(std::span<const Word> words);

/// Log-odds for flakiness; 0 without signs. A sign in the title counts for more.
float weigh_signs(SignSet in_title, SignSet elsewhere);

/// Descriptions of the signs that indicate flakiness, strongest first.
std::vector<std::string> describe_signs(SignSet signs);

/// Whether a report is about flakiness, by its number.
using Answers = std::map<std::int64_t, bool>;

/// Reads lines such as "confirmed 12 any note" and "rejected #34". Throws an `Error` that names
/// `source` and the line.
Answers read_feedback(std::string_view text, std::string_view source);

/// `feedback`, plus every other report with one of `labels`, as confirmed. If `labels` is empty,
/// any label that suggests flakiness counts.
Answers with_labelled(Answers feedback, std::span<const Report> reports,
                      const std::vector<std::string>& labels);

/// One vector for each text.
using Embedder = std::function<std::vector<std::vector<float>>(const std::vector<std::string>&)>;

inline constexpr double kDefaultThreshold = 0.5;

struct Rating {
  /// From 0 to 1, higher for a likelier report of flakiness. Exactly 1 or 0 if the answer was
  /// given.
  float score = 0;
  SignSet signs = 0;
};

/// Rates each report, in order, by its signs and its similarity to the built-in reports and to
/// those with `answers`. `embed` may be empty.
std::vector<Rating> rate_reports(std::span<const Report> reports, const Answers& answers,
                                 const Embedder& embed = {});

}  // namespace flaky::mining

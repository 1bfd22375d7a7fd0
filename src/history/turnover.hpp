#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"
#include "model/rename.hpp"

/// Finds the commits of the default branch at which some tests vanished and others appeared, and
/// notes which of them are the same tests.
namespace flaky::history {

struct Turnover {
  /// The last commit that ran `vanished`, and the first that ran `appeared`. Either may be empty.
  std::string before;
  std::string after;
  /// They may only be in a job or shard whose results are not at hand.
  std::vector<TestIndex> vanished;
  std::vector<TestIndex> appeared;
};

/// What the source says of a turnover. The reports decide for the tests that it does not name.
struct SourceAnswer {
  std::vector<RenamedTest> renamed;
  /// Not renamed to any of the tests that appeared.
  std::vector<TestIndex> ruled_out;
  /// No later run need ask about these.
  std::vector<TestIndex> deleted;
  /// `failed` where it could not be asked just now.
  enum class Comparison : std::uint8_t { none, made, failed } comparison = Comparison::none;
};

using AskSource = std::function<SourceAnswer(const History&, const Turnover&)>;

/// Adds notes to the runs of `history`. With `only`, just that run's commit is looked at. Returns
/// the cells that were added.
NamedColumns note_turnovers(History& history, std::string_view default_branch, const AskSource& ask,
                            const RunInfo* only = nullptr);

/// Whether `current` may have a test that the default branch's earlier commits lack. It costs far
/// less than merging the two.
bool may_have_new_tests(const History& past, const History& current,
                        std::string_view default_branch);

}  // namespace flaky::history

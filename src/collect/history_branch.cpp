#include "collect/history_branch.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>

#include "history/prune.hpp"
#include "support/or_warn.hpp"
#include "support/text.hpp"

namespace flaky::collect {
namespace {

constexpr std::string_view kBranchFile = "history.fdh";
/// The same file again. A step that writes format 1 drops the named columns, but leaves this alone.
constexpr std::string_view kFormat2File = "history-2.fdh";
constexpr int kMostCommitsSearched = 5;
constexpr int kMostWriteAttempts = 30;

/// Past either, the branch starts anew from one commit.
constexpr std::uint64_t kMostChainCommits = 50;
constexpr std::uint64_t kMostChainBytes = 50 * kMegabyte;
/// Git has no compare-and-swap for a forced update. So the writer first wins an ordinary race with
/// a sealed commit, on which nobody builds unless its writer seems to have died.
constexpr std::string_view kSeal = "Sealed: the branch is about to start anew.";
constexpr std::chrono::seconds kLongestSealWait{10};

/// What the branch has piled up since its root. Each commit's message tells.
struct Chain {
  std::uint64_t commits = 0;
  std::uint64_t bytes = 0;

  static Chain of(const std::string& message) {
    static const RE2 trailer{R"(Chain: (\d{1,9}) commits, (\d{1,15}) bytes)"};
    Chain chain;
    RE2::PartialMatch(message, trailer, &chain.commits, &chain.bytes);
    return chain;
  }
  [[nodiscard]] bool full() const {
    return commits > kMostChainCommits || (commits > 1 && bytes > kMostChainBytes);
  }
  [[nodiscard]] std::string message() const {
    return fmt::format("Update the test history [skip ci]\n\nChain: {} commits, {} bytes\n{}",
                       commits, bytes, full() ? kSeal : "");
  }
};

/// Writers that collided must not all come back at once.
std::chrono::milliseconds random_back_off(int attempt) {
  std::random_device random;
  const int most = std::min(100 << std::min(attempt, 6), 3000);
  return std::chrono::milliseconds{std::uniform_int_distribution{0, most}(random)};
}

}  // namespace

bool HistoryBranch::merge_commit(const std::string& head, Gathered& gathered) {
  std::string commit = head;
  bool found = false;
  for (int depth = 0; depth < kMostCommitsSearched && !found; ++depth) {
    const auto file = branches_.read_file(kBranchFile, commit);
    if (depth == 0) merged_file_ = file;
    if (!file) break;
    const auto add = [&](std::string_view path, std::string_view bytes) {
      const std::string place = fmt::format("{} on the branch {} at {:.7}", path, name_, commit);
      gathered.stored.unite(history::decode_with_ledger(bytes, place, repository_.settings.limits));
    };
    try {
      add(kBranchFile, *file);
      found = true;
      if (!history::is_format_1(*file)) break;
      if (const auto kept = branches_.read_file(kFormat2File, commit)) add(kFormat2File, *kept);
    } catch (const history::DamagedHistory& error) {
      gathered.warnings.push_back({"", error.what()});
      gathered.whole_history_lost = true;
      const auto parents = branches_.read_commit(commit).parents;
      if (parents.empty()) break;
      commit = parents.front();
    }
  }
  merged_commit_ = head;
  return found;
}

bool HistoryBranch::read(Gathered& gathered) {
  bool found = false;
  if (!or_warn(gathered.warnings, "The history branch was not read.", [&] {
        const auto head = branches_.head(name_);
        found = head && merge_commit(*head, gathered);
      })) {
    gathered.whole_history_lost = true;
  }
  if (found) gathered.has_whole_history = true;
  return found;
}

void HistoryBranch::start_anew(const std::string& sealed, const std::string& tree,
                               std::size_t bytes, Gathered& gathered) {
  const std::string message = Chain{1, bytes}.message();
  const std::string root = branches_.write_commit(message, tree, {});
  if (branches_.head(name_) != sealed) return;
  try {
    branches_.reset(name_, root);
  } catch (const ResetRefused& error) {
    gathered.warnings.push_back(
        {"", fmt::format("The branch {} keeps growing, since it could not be started anew. Allow "
                         "force pushes to it. {}",
                         name_, error.what())});
    branches_.advance(name_, branches_.write_commit(message, tree, {sealed}));
  }
}

bool HistoryBranch::must_wait_for(const Commit& tip) {
  if (!contains(tip.message, kSeal)) return false;
  const auto now = repository_.clock.now();
  return now - seals_met_.try_emplace(tip.id, now).first->second < kLongestSealWait;
}

bool HistoryBranch::try_write(Gathered& gathered, Timestamp now) {
  const auto head = branches_.head(name_);
  const Commit tip = head ? branches_.read_commit(*head) : Commit{};
  if (must_wait_for(tip)) return false;
  if (head && *head != merged_commit_) merge_commit(*head, gathered);
  if (head && !merged_file_ && !tip.parents.empty()) {
    throw Error{"It holds other work. Give 'history-branch' the name of a new branch."};
  }
  history::prune(gathered.stored, repository_.settings.keep, now);
  const std::string file = history::encode(gathered.stored.history, gathered.stored.ledger);
  if (head && file == merged_file_) return true;

  const std::string tree =
      branches_.write_tree(tip.tree, std::array{kBranchFile, kFormat2File}, file);
  const Chain before = Chain::of(tip.message);
  const Chain chain{before.commits + 1, before.bytes + file.size()};
  if (!head) {
    return branches_.create(name_, branches_.write_commit(chain.message(), tree, {}));
  }
  const std::string commit = branches_.write_commit(chain.message(), tree, {*head});
  if (!branches_.advance(name_, commit)) return false;
  if (chain.full()) start_anew(commit, tree, file.size(), gathered);
  return true;
}

void HistoryBranch::write(Gathered& gathered, Timestamp now) {
  if (name_ == repository_.default_branch) {
    throw Error{"It is the default branch. Give 'history-branch' the name of a new branch."};
  }
  for (int attempt = 0; attempt < kMostWriteAttempts; ++attempt) {
    if (try_write(gathered, now)) return;
    repository_.clock.sleep_for(random_back_off(attempt));
  }
  throw Error{"Other jobs kept moving it first. A later step will add this run."};
}

}  // namespace flaky::collect

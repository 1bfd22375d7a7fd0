#include "app/collect/branch.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>

#include "history/prune.hpp"
#include "support/text.hpp"

namespace flaky::app::collect {
namespace {

constexpr std::string_view kBranchFile = "history.fdh";
constexpr int kMostCommitsSearched = 5;
constexpr int kMostWriteAttempts = 30;

/// Past either, the branch starts anew from one commit.
constexpr std::uint64_t kLongestChain = 50;
constexpr std::uint64_t kHeaviestChain = 50 * kMegabyte;
/// Git has no compare-and-swap for a forced update. So the writer first wins an ordinary race with
/// a sealed commit, on which nobody builds unless its writer seems to have died.
constexpr std::string_view kSeal = "Sealed: the branch is about to start anew.";
constexpr std::chrono::seconds kSealPatience{10};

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
    return commits > kLongestChain || (commits > 1 && bytes > kHeaviestChain);
  }
  [[nodiscard]] std::string message() const {
    return fmt::format("Update the test history [skip ci]\n\nChain: {} commits, {} bytes\n{}",
                       commits, bytes, full() ? kSeal : "");
  }
};

/// Writers that collided must not all come back at once.
void stand_back(int attempt) {
  std::random_device random;
  const int most = std::min(100 << std::min(attempt, 6), 3000);
  std::this_thread::sleep_for(
      std::chrono::milliseconds{std::uniform_int_distribution{0, most}(random)});
}

}  // namespace

bool HistoryBranch::absorb(const std::string& head, Haul& haul) {
  std::string commit = head;
  bool found = false;
  for (int depth = 0; depth < kMostCommitsSearched && !found; ++depth) {
    const auto file = github::read_file_at(source_.client, kBranchFile, commit);
    if (depth == 0) absorbed_file_ = file;
    if (!file) break;
    const std::string place =
        fmt::format("{} on the branch {} at {:.7}", kBranchFile, name_, commit);
    try {
      haul.stored.unite(history::decode_with_ledger(*file, place, source_.settings.limits));
      found = true;
    } catch (const history::DamagedHistory& error) {
      haul.warnings.push_back({"", error.what()});
      haul.whole_lost = true;
      const auto parents = github::read_commit(source_.client, commit).parents;
      if (parents.empty()) break;
      commit = parents.front();
    }
  }
  absorbed_ = head;
  return found;
}

bool HistoryBranch::read(Haul& haul) {
  try {
    const auto head = github::branch_head(source_.client, name_);
    if (!head || !absorb(*head, haul)) return false;
    haul.has_whole = true;
    return true;
  } catch (const Error& error) {
    haul.warnings.push_back({"", fmt::format("The history branch was not read. {}", error.what())});
    haul.whole_lost = true;
    return false;
  }
}

void HistoryBranch::start_anew(const std::string& sealed, const std::string& tree,
                               std::size_t bytes, Haul& haul) {
  github::Client& client = source_.client;
  const std::string message = Chain{1, bytes}.message();
  const std::string root = github::create_commit(client, message, tree, {});
  if (github::branch_head(client, name_) != sealed) return;
  try {
    github::reset_branch(client, name_, root);
  } catch (const github::ApiError& error) {
    haul.warnings.push_back(
        {"", fmt::format("The branch {} keeps growing, since it could not be started anew. Allow "
                         "force pushes to it. {}",
                         name_, error.what())});
    github::advance_branch(client, name_, github::create_commit(client, message, tree, {sealed}));
  }
}

bool HistoryBranch::must_wait_for(const github::Commit& tip) {
  if (!contains(tip.message, kSeal)) return false;
  const auto now = std::chrono::steady_clock::now();
  return now - seals_met_.try_emplace(tip.sha, now).first->second < kSealPatience;
}

bool HistoryBranch::try_write(Haul& haul, Timestamp now) {
  github::Client& client = source_.client;
  const auto head = github::branch_head(client, name_);
  const github::Commit tip = head ? github::read_commit(client, *head) : github::Commit{};
  if (must_wait_for(tip)) return false;
  if (head && *head != absorbed_) absorb(*head, haul);
  if (head && !absorbed_file_ && !tip.parents.empty()) {
    throw Error{"It holds other work. Give 'history-branch' the name of a new branch."};
  }
  history::prune(haul.stored, source_.settings.keep, now);
  const std::string file = history::encode(haul.stored.history, haul.stored.ledger);
  if (head && file == absorbed_file_) return true;

  const std::string tree = github::create_tree(
      client, tip.tree,
      {{.path = std::string{kBranchFile}, .sha = github::create_blob(client, file)}});
  const Chain before = Chain::of(tip.message);
  const Chain chain{before.commits + 1, before.bytes + file.size()};
  if (!head) {
    return github::create_branch(client, name_,
                                 github::create_commit(client, chain.message(), tree, {}));
  }
  const std::string commit = github::create_commit(client, chain.message(), tree, {*head});
  if (!github::advance_branch(client, name_, commit)) return false;
  if (chain.full()) start_anew(commit, tree, file.size(), haul);
  return true;
}

void HistoryBranch::write(Haul& haul, Timestamp now) {
  if (name_ == source_.default_branch) {
    throw Error{"It is the default branch. Give 'history-branch' the name of a new branch."};
  }
  for (int attempt = 0; attempt < kMostWriteAttempts; ++attempt) {
    if (try_write(haul, now)) return;
    stand_back(attempt);
  }
  throw Error{"Other jobs kept moving it first. A later step will add this run."};
}

}  // namespace flaky::app::collect

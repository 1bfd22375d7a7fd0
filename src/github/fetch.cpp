#include "github/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <iterator>
#include <map>
#include <set>

#include "collect/artifact_reader.hpp"
#include "collect/gather.hpp"
#include "history/origin.hpp"
#include "source/codeowners.hpp"
#include "source/path_index.hpp"
#include "support/log.hpp"
#include "support/or_warn.hpp"
#include "support/progress.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::github {
namespace {

/// For a repository's default branch, its files' names, its CODEOWNERS and its quarantine list.
constexpr std::uint64_t kRequestsForNotes = 4;
/// With fewer requests, a repository's turn might not read a single run.
constexpr std::uint64_t kShortestTurn = 12;

std::map<TestIndex, history::StoredPlace> find_places(const History& history,
                                                      const std::vector<std::string>& paths,
                                                      const source::CodeOwners& owners) {
  const source::LikelyFiles files{paths};
  std::map<TestIndex, history::StoredPlace> places;
  for (const Run& run : history.runs) {
    for (const Incident& incident : run.incidents) {
      const auto [place, is_new] = places.try_emplace(incident.test);
      if (!is_new) continue;
      const std::vector<std::string_view> likely = files.of(history.tests[incident.test]);
      if (likely.empty()) continue;
      if (likely.size() == 1) place->second.file = likely.front();
      const std::vector<std::string> of_first = owners.owners_of(likely.front());
      const auto agrees = [&](std::string_view file) { return owners.owners_of(file) == of_first; };
      if (std::ranges::all_of(likely, agrees)) place->second.owners = of_first;
    }
  }
  return places;
}

/// Stores the tests' files and owners and the quarantine list, so that a report needs no checkout.
void note_files(const Session& session, const std::string& branch, History& history,
                Timestamp now) {
  GitRepository repository = session.repository();
  const auto paths = transformed(repository.read_tree(branch), &source::TreeEntry::path);
  const auto read_first_of = [&](const auto& names) {
    const auto found = std::ranges::find_first_of(names, paths);
    return found == names.end() ? "" : repository.read_file(*found, branch).value_or("");
  };
  const source::CodeOwners owners{read_first_of(source::kCodeOwnersPaths)};
  history::note_repository(
      history,
      {session.client->repository(), branch, read_first_of(std::array{quarantine::kListPath})},
      now);
  history::note_places(history, find_places(history, paths, owners), now);
}

/// Gives each repository an equal share of the budget, and what the small ones leave to the rest.
class Fetcher {
 public:
  explicit Fetcher(const FetchRequest& request) : request_{request} {}

  FetchResult run() {
    list_repositories();
    while (!waiting_.empty() && left() >= kShortestTurn + kRequestsForNotes) {
      Turn turn = std::move(waiting_.front());
      waiting_.pop_front();
      if (take(turn)) waiting_.push_back(std::move(turn));
    }
    return finish();
  }

 private:
  struct Turn {
    ListedRepository repository;
    /// The warnings of the repository's latest turn.
    std::vector<Warning> warnings;
  };

  [[nodiscard]] std::uint64_t left() const { return budget_ - std::min(budget_, spent_); }

  void count_requests(const Client& client) {
    if (const auto quota = client.usage().at_first; quota && spent_ == 0)
      budget_ = std::min(budget_, static_cast<std::uint64_t>(*quota / 2));
    spent_ += client.requests();
  }

  void list_repositories() {
    std::vector<ListedRepository> all;
    for (const std::string& operand : request_.repositories) {
      all.push_back({request_.open(operand).client->repository()});
      named_.insert(all.back().name);
    }
    for (const std::string& owner : request_.organisations) {
      const Session session = request_.open(owner + "/any");
      std::ranges::move(github::list_repositories(*session.client, owner), std::back_inserter(all));
      count_requests(*session.client);
    }
    std::set<std::string> seen;
    std::erase_if(
        all, [&](const ListedRepository& one) { return !seen.insert(lowercase(one.name)).second; });
    // The least recently fetched go first, so that a small budget gets round to all of them.
    std::ranges::stable_sort(
        all, {}, [&](const ListedRepository& one) { return request_.last_written(one.name); });
    for (ListedRepository& one : all) waiting_.push_back({std::move(one)});
  }

  /// Returns whether another turn would get further.
  bool take(Turn& turn) {
    const Session session = request_.open(turn.repository.name);
    bool goes_on = false;
    turn.warnings.clear();
    or_warn(turn.warnings, "It was not fetched.", [&] { goes_on = fetch(session, turn); });
    count_requests(*session.client);
    for (Warning& warning : turn.warnings)
      warning.file = turn.repository.name + (warning.file.empty() ? "" : ": " + warning.file);
    if (!goes_on) std::ranges::move(turn.warnings, std::back_inserter(warnings_));
    return goes_on;
  }

  bool fetch(const Session& session, Turn& turn) {
    auto& [name, branch] = turn.repository;
    if (!request_.default_branch.empty()) branch = request_.default_branch;
    if (branch.empty()) branch = session.find_default_branch();
    collect::Settings settings = request_.settings;
    settings.request_budget =
        std::max(left() / (waiting_.size() + 1), kShortestTurn + kRequestsForNotes) -
        kRequestsForNotes;

    try {
      collect::Gathered fetched =
          fetch_runs(session, branch, std::move(settings), request_.read(name), request_.now);
      History& history = fetched.stored.history;
      turn.warnings = std::move(fetched.warnings);
      const bool noted = or_warn(turn.warnings, "Its owners and quarantine list could not be read.",
                                 [&] { note_files(session, branch, history, request_.now); });
      if (!noted && history::repository_notes(history).name.empty())
        history::note_repository(history, {name, branch}, request_.now);
      request_.write(name, std::move(fetched.stored), fetched.partial);
      written_.insert(name);
      return fetched.partial && fetched.read > 0;
    } catch (const collect::NoReports&) {
      if (named_.contains(name)) throw;
      ++without_reports_;
      return false;
    }
  }

  FetchResult finish() {
    std::vector<std::string> unreached;
    for (Turn& turn : waiting_) {
      std::ranges::move(turn.warnings, std::back_inserter(warnings_));
      if (!written_.contains(turn.repository.name)) unreached.push_back(turn.repository.name);
    }
    if (!unreached.empty()) {
      warnings_.push_back(
          {.message = fmt::format("The request budget did not reach {} of the repositories, such "
                                  "as {}. Run the same command again, when the "
                                  "quota allows, to go on with them.",
                                  unreached.size(), unreached.front())});
    }
    if (without_reports_ > 0)
      log::info(fmt::format("Of the repositories, {} had no test reports.", without_reports_));
    return {std::move(unreached), spent_, std::move(warnings_)};
  }

  const FetchRequest& request_;
  std::uint64_t budget_ = request_.settings.request_budget;
  std::uint64_t spent_ = 0;
  std::deque<Turn> waiting_;
  /// The repositories that the user named, and so expects to have reports.
  std::set<std::string> named_;
  std::size_t without_reports_ = 0;
  std::set<std::string> written_;
  std::vector<Warning> warnings_;
};

}  // namespace

collect::Gathered fetch_runs(const Session& session, const std::string& default_branch,
                             collect::Settings settings, history::Stored known, Timestamp now) {
  auto store = session.run_store(default_branch);
  auto branches = session.repository();
  collect::StoreSession reading{store, std::move(settings), system_clock()};
  Progress progress{"Reading artifacts"};
  progress.show(0, 0);
  return collect::fetch_history(
      reading, branches, std::move(known), now,
      [&](std::size_t done, std::size_t total) { progress.show(done, total); });
}

FetchResult fetch_several(const FetchRequest& request) { return Fetcher{request}.run(); }

}  // namespace flaky::github

#include "pipeline/repositories.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "history/origin.hpp"
#include "judge/digest.hpp"
#include "pipeline/assess.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::pipeline {
namespace {

bool is_clone(const fs::path& folder) { return is_there(folder / ".git"); }

/// The entry of `folder` with that name, in any case.
fs::path entry_named(const fs::path& folder, const std::string& name) {
  if (is_there(folder / name)) return folder / name;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, unreadable}) {
    if (lowercase(entry.path().filename().string()) == lowercase(name)) return entry.path();
  }
  return folder / name;
}

std::optional<fs::path> checkout_of(const std::string& repository, const fs::path& root) {
  static const RE2 plain{R"(([\w-][\w.-]*)/(\.?[\w-][\w.-]*))"};
  std::string owner;
  std::string name;
  if (!RE2::FullMatch(repository, plain, &owner, &name)) return std::nullopt;
  for (const fs::path& above : {entry_named(root, owner), root}) {
    if (fs::path folder = entry_named(above, name); is_clone(folder)) return folder;
  }
  return std::nullopt;
}

/// GitHub ignores case in owners' names, so use the first spelling everywhere.
void spell_owners_alike(std::vector<Findings>& repositories) {
  std::map<std::string, std::string> spellings;
  const auto respell = [&](std::vector<std::string>& owners) {
    for (std::string& owner : owners)
      owner = spellings.try_emplace(lowercase(owner), owner).first->second;
  };
  for (Findings& findings : repositories) {
    for (const Verdict& verdict : findings.judgement.verdicts) {
      if (const auto notes = findings.notes.find(verdict.test); notes != findings.notes.end())
        respell(notes->second.owners);
    }
    for (QuarantinedTest& test : findings.quarantined) respell(test.owners);
    for (FixedTest& test : findings.fixed) respell(test.owners);
  }
}

Findings assess_one(reports::Reading reading, Project project,
                    const std::optional<fs::path>& checkout, const Environment& environment,
                    std::optional<std::string> list) {
  const history::RepositoryNotes stored = history::repository_notes(reading.history);
  if (!stored.default_branch.empty()) project.policy.default_branch = stored.default_branch;
  std::optional<source::LocalTree> tree;
  project.tree = checkout ? &tree.emplace(*checkout) : nullptr;
  if (checkout) {
    if (!list) list = tree->read(std::string{quarantine::kListPath});
    note_renames_in_clone(reading.history, nullptr, project.policy, *checkout, project.tests_root,
                          environment);
  }
  if (!list) list = stored.quarantine_list;
  Findings findings = assess({std::move(reading.history), list, project}, project);
  findings.warnings.insert(findings.warnings.begin(), reading.warnings.begin(),
                           reading.warnings.end());
  findings.repository = std::move(reading.repository);
  return findings;
}

void warn_if_dormant(Findings& findings) {
  if (findings.history.runs.empty()) return;
  const Timestamp last = findings.history.runs.back().info.started_at;
  if (last == Timestamp{} || last >= findings.judgement.window_start) return;
  findings.warnings.push_back(
      {.message = fmt::format("A repository has had no run since {}, so none of its tests counts "
                              "as flaky now. Scan it alone to see it as it was.",
                              format_date(last))});
}

}  // namespace

Timestamp end_of(const std::vector<reports::Reading>& readings) {
  Timestamp end{};
  for (const reports::Reading& reading : readings) {
    if (!reading.history.runs.empty())
      end = std::max(end, reading.history.runs.back().info.started_at);
  }
  return end;
}

std::vector<Findings> assess_repositories(std::vector<reports::Reading> readings, Project project,
                                          const fs::path& root, const Environment& environment,
                                          const std::optional<std::string>& quarantine_list) {
  project.policy.now = end_of(readings);
  std::vector<Findings> all;
  all.reserve(readings.size());
  for (reports::Reading& reading : readings) {
    auto checkout = checkout_of(reading.repository, root);
    if (readings.size() == 1 && (!checkout || is_clone(root))) checkout = root;
    all.push_back(assess_one(std::move(reading), project, checkout, environment, quarantine_list));
    warn_if_dormant(all.back());
    for (Warning& warning : std::exchange(all.back().warnings, {})) {
      if (readings.size() > 1) warning.message += fmt::format(" ({})", all.back().repository);
      all.front().warnings.push_back(std::move(warning));
    }
  }
  spell_owners_alike(all);
  return all;
}

void warn_of_idle_owners(std::vector<Findings>& repositories,
                         const std::vector<std::string>& wanted) {
  if (wanted.empty()) return;
  const Overview overview = overview_of(repositories);
  const std::vector<std::string> known = overview.owner_names();
  for (const std::string& owner : wanted) {
    if (known.empty() || is_owned_by(known, owner)) continue;
    repositories.front().warnings.push_back(
        {.message = fmt::format(
             "No flaky, broken or quarantined test belongs to {}. {}", owner,
             overview.has_owners()
                 ? fmt::format("The nearest owner that has one is {}.", nearest_word(owner, known))
                 : "None has an owner at all. Owners come from the CODEOWNERS file in "
                   "--repo-root.")});
  }
}

void narrow_to_owners(std::vector<Findings>& repositories, const std::vector<std::string>& wanted) {
  warn_of_idle_owners(repositories, wanted);
  if (!wanted.empty()) {
    repositories.front().notices.push_back(
        fmt::format("This covers only the tests of {}.", in_backticks(join(wanted, ", "))));
  }
  for (Findings& findings : repositories) judge::narrow(findings, wanted);
}

publish::DigestSource digest_source(Repositories repositories, const judge::Policy& policy,
                                    Days old_after, Timestamp usual_start, const std::string& url) {
  publish::DigestSource source{usual_start, repositories.front().judgement.window_end};
  if (repositories.size() == 1) source.repository = repositories.front().repository;
  source.owners = overview_of(repositories).owner_names();
  source.digest = [=, made = std::make_shared<std::map<Timestamp, Digest>>()](
                      Timestamp start, const std::string& owner) {
    const auto [whole, is_new] = made->try_emplace(start);
    if (is_new) whole->second = judge::digest_since(repositories, start, policy, old_after);
    whole->second.url = url;
    return owner.empty() ? whole->second : judge::digest_for(owner, whole->second, repositories);
  };
  return source;
}

}  // namespace flaky::pipeline

#include "github/event_changes.hpp"

#include "github/changed_files.hpp"
#include "model/change_kind.hpp"
#include "support/text.hpp"

namespace flaky::github {
namespace {
namespace changes {

ChangeList of_pull_request(Client& client, const Event& event) {
  try {
    return pull_request_changes(client, *event.subject.pull_request);
  } catch (const ApiError& error) {
    // A token without `pull-requests: read` may still compare commits.
    if ((error.status != 403 && error.status != 404) || event.base_commit.empty()) throw;
    return compared_changes(client, event.base_commit, event.subject.head_commit);
  }
}

ChangeList of_push(Client& client, const Event& event) {
  const std::string& base =
      event.subject.branch == event.default_branch ? event.base_commit : event.default_branch;
  if (base.empty() || event.subject.branch.starts_with("refs/")) return {};
  try {
    return compared_changes(client, base, event.subject.commit);
  } catch (const ApiError& error) {
    if (error.status != 404 || event.subject.branch != event.default_branch) throw;
    return {};  // After a force push there is nothing to compare with.
  }
}

ChangeList of_merge_group(Client& client, const Event& event) {
  try {
    return compared_changes(client,
                            event.base_commit.empty() ? event.base_branch : event.base_commit,
                            event.subject.commit);
  } catch (const ApiError& error) {
    // A group adds one pull request to its base, and its branch ends in `/pr-N-SHA`.
    const std::string_view branch = event.subject.branch;
    const auto words = split(branch.substr(branch.rfind('/') + 1), '-');
    const auto number =
        words.size() == 3 && words[0] == "pr" ? parse_integer(words[1]) : std::nullopt;
    if (error.status != 404 || !number) throw;
    return pull_request_changes(client, *number);
  }
}

ChangeList of_subject(Client& client, const Event& event) {
  const RunInfo& subject = event.subject;
  if (subject.pull_request) return of_pull_request(client, event);
  if (!is_proposed(subject)) return of_push(client, event);
  if (change_kind(subject) == ChangeKind::merge_group) return of_merge_group(client, event);
  throw Error{"The run's pull request was not found."};
}

source::ChangedFiles in_checkout(const ChangeList& list, source::SourceTree& checkout) {
  source::ChangedFiles files;
  for (const ChangedFile& file : list.files) {
    const auto text = checkout.read(file.path);
    source::ChangedLines& changed = files[file.path] =
        source::changed_lines(file.patch, text.value_or(""));
    changed.whole_file = (changed.whole_file && !file.only_moved) || !text;
    changed.is_deleted = file.deleted;
    changed.previous_path = file.previous_path;
  }
  return files;
}

}  // namespace changes
}  // namespace

source::ChangedFiles read_changes(Client& client, const Event& event,
                                  source::SourceTree& checkout) {
  const ChangeList list = changes::of_subject(client, event);
  if (!list.complete) throw Error{"The change has more files than GitHub lists."};
  return changes::in_checkout(list, checkout);
}

std::optional<source::ChangedFiles> read_changes_between(Client& client, std::string_view before,
                                                         std::string_view after,
                                                         source::SourceTree& checkout) {
  try {
    return changes::in_checkout(compared_changes(client, before, after), checkout);
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
    return std::nullopt;
  }
}

}  // namespace flaky::github

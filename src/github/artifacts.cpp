#include "github/artifacts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "net/url.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

Artifact artifact_from(const json::value& item) {
  const json::value& run = json_at(item, "workflow_run");
  Artifact artifact{
      .id = json_integer(item, "id").value_or(0),
      .name = clean_line(json_text(item, "name")),
      .size = static_cast<std::uint64_t>(json_integer(item, "size_in_bytes").value_or(0)),
      .expired = json_flag(item, "expired"),
      .created_at = parse_timestamp(json_text(item, "created_at")),
      .expires_at = parse_timestamp(json_text(item, "expires_at")),
      .run_id = json_integer(run, "id").value_or(0),
      .branch = clean_line(json_text(run, "head_branch")),
      .head_commit = clean_line(json_text(run, "head_sha"))};
  const auto home = json_integer(run, "repository_id");
  const auto head = json_integer(run, "head_repository_id");
  if (home && head) artifact.fork = *home != *head;
  return artifact;
}

/// In a shuffled list, half the neighbours descend in time. A list sorted by id gets the benefit of
/// the doubt, since ids follow the clock only roughly.
bool mostly_descending(std::span<const Artifact> items) {
  std::size_t by_time = 0;
  std::size_t by_id = 0;
  for (std::size_t at = 1; at < items.size(); ++at) {
    by_time += newer(items[at - 1], items[at]) ? 1 : 0;
    by_id += items[at - 1].id > items[at].id ? 1 : 0;
  }
  const std::size_t pairs = items.empty() ? 0 : items.size() - 1;
  return pairs > 0 && (by_time * 5 >= pairs * 4 || (by_id == pairs && by_time * 5 >= pairs * 3));
}

}  // namespace

bool newer(const Artifact& a, const Artifact& b) {
  return std::tie(a.created_at, a.id) > std::tie(b.created_at, b.id);
}

ArtifactList::ArtifactList(Client& client, std::string path, std::int64_t run_id)
    : pages_{client, std::move(path), "artifacts"}, run_id_{run_id} {}

ArtifactList ArtifactList::of_repository(Client& client) { return {client, "actions/artifacts"}; }

ArtifactList ArtifactList::named(Client& client, std::string_view name) {
  return {client, "actions/artifacts?name=" + net::url_encode(name)};
}

ArtifactList ArtifactList::of_run(Client& client, std::int64_t run_id) {
  return {client, fmt::format("actions/runs/{}/artifacts", run_id), run_id};
}

void ArtifactList::read_page() {
  const std::size_t before = items_.size();
  for (const json::value& item : pages_.next_page()) {
    Artifact artifact = artifact_from(item);
    if (run_id_ != 0) artifact.run_id = run_id_;
    if (artifact.id != 0 && ids_.insert(artifact.id).second) items_.push_back(std::move(artifact));
  }
  const std::span<const Artifact> all{items_};
  const auto earlier = all.first(before);
  const auto page = all.subspan(before);
  // Pages that follow one another in age will do, whatever the order inside each.
  const bool pages_in_order =
      !earlier.empty() && !page.empty() &&
      newer(*std::ranges::max_element(earlier, newer), *std::ranges::min_element(page, newer));
  newest_first_ = pages_in_order || mostly_descending(all);
}

void ArtifactList::read_all() {
  while (!finished()) read_page();
}

std::optional<std::string> download_artifact(Client& client, std::int64_t id,
                                             std::uint64_t max_bytes) {
  try {
    return client.download(fmt::format("actions/artifacts/{}/zip", id), max_bytes);
  } catch (const ApiError& error) {
    if (error.status != 404 && error.status != 410) throw;
    return std::nullopt;
  }
}

}  // namespace flaky::github

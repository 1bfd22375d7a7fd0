#include "github/event.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "crypto/crypto.hpp"
#include "history/origin.hpp"
#include "net/url.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

std::string or_else(std::string value, std::string_view fallback) {
  return value.empty() ? std::string{fallback} : std::move(value);
}

std::string branch_of(std::string_view ref) {
  constexpr std::string_view kPrefix = "refs/heads/";
  return std::string{ref.starts_with(kPrefix) ? ref.substr(kPrefix.size()) : ref};
}

std::uint32_t attempt_number(std::optional<std::int64_t> written) {
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(written.value_or(1), 1, 1'000'000));
}

/// From `OWNER/REPO/.github/workflows/ci.yml@REF`, or the same with no repository.
std::string workflow_path(std::string_view reference) {
  const auto start = reference.find(".github/workflows/");
  if (start != std::string_view::npos) reference.remove_prefix(start);
  return std::string{reference.substr(0, reference.find('@'))};
}

/// The base of `gh-readonly-queue/BASE/pr-N-SHA`.
std::string queue_base(std::string_view branch) {
  if (!branch.starts_with(kQueuePrefix)) return {};
  branch.remove_prefix(kQueuePrefix.size());
  return std::string{branch.substr(0, branch.rfind("/pr-"))};
}

/// A deleted fork's repository is null, which also counts as a fork.
void read_head_repository(Event& event, const json::value& head) {
  const std::string full_name = json_text(head, "full_name");
  event.head_repository_id = json_integer(head, "id").value_or(0);
  event.head_owner =
      or_else(json_text(head, "owner/login"), full_name.substr(0, full_name.find('/')));
  event.fork = event.head_repository_id != 0 && event.repository_id != 0
                   ? event.head_repository_id != event.repository_id
                   : lowercase(full_name) != lowercase(event.repository);
}

void read_pull_base(Event& event, const json::value& pull) {
  event.subject.pull_request = json_integer(pull, "number");
  event.base_branch = json_text(pull, "base/ref");
  event.base_commit = json_text(pull, "base/sha");
}

void read_pull_request(Event& event, const json::value& body, const Environment& environment) {
  const json::value& pull = json_at(body, "pull_request");
  read_pull_base(event, pull);
  read_head_repository(event, json_at(pull, "head/repo"));
  if (!event.subject.pull_request) event.subject.pull_request = json_integer(body, "number");
  event.base_branch = or_else(event.base_branch, environment.get("GITHUB_BASE_REF"));
  event.subject.branch = or_else(json_text(pull, "head/ref"), environment.get("GITHUB_HEAD_REF"));
  event.subject.head_commit = json_text(pull, "head/sha");
  if (event.name == "pull_request_target") event.subject.commit.clear();
}

void read_merge_group(Event& event, const json::value& group) {
  event.subject.commit = or_else(event.subject.commit, json_text(group, "head_sha"));
  event.subject.branch = or_else(branch_of(json_text(group, "head_ref")), event.subject.branch);
  event.base_branch = branch_of(json_text(group, "base_ref"));
  event.base_commit = json_text(group, "base_sha");
}

void read_relayed_run(Event& event, const json::value& run) {
  const auto id = json_integer(run, "id");
  if (!id) throw UsageError{"The workflow_run event's payload names no run."};
  RunInfo& subject = event.subject;
  subject.id = std::to_string(*id);
  subject.attempt = attempt_number(json_integer(run, "run_attempt"));
  subject.workflow = workflow_path(json_text(run, "path"));
  subject.event = history::event_named(json_text(run, "event"));
  subject.branch = json_text(run, "head_branch");
  subject.commit = json_text(run, "head_sha");
  subject.started_at =
      parse_timestamp(or_else(json_text(run, "run_started_at"), json_text(run, "created_at")))
          .value_or(subject.started_at);
  read_head_repository(event, json_at(run, "head_repository"));
  event.base_branch = queue_base(subject.branch);
  if (!subject.event.is_about_a_pull_request()) return;

  subject.head_commit = std::exchange(subject.commit, "");
  // The list holds any open pull request from the branch, even one into another repository.
  for (const json::value& pull : json_array(run, "pull_requests")) {
    const auto base = json_integer(pull, "base/repo/id").value_or(event.repository_id);
    const std::string head = or_else(json_text(pull, "head/sha"), subject.head_commit);
    if (event.fork || base != event.repository_id || head != subject.head_commit) continue;
    read_pull_base(event, pull);
    break;
  }
}

/// Finds the open pull request from the subject's branch, while it is at the subject's commit.
void find_pull_request(Event& event, Client& client) {
  const RunInfo& subject = event.subject;
  const std::string filter = net::url_encode(event.head_owner + ":" + subject.branch);
  // GitHub ignores a filter that it cannot read, so every field is checked here.
  for (const json::value& pull : client.list("pulls?state=open&head=" + filter)) {
    const std::int64_t repository = json_integer(pull, "head/repo/id").value_or(0);
    if (json_text(pull, "head/sha") == subject.head_commit &&
        json_text(pull, "head/ref") == subject.branch &&
        (repository == 0 || event.head_repository_id == 0 ||
         repository == event.head_repository_id)) {
      return read_pull_base(event, pull);
    }
  }
}

/// Runs of these events execute nothing but their branch's own code.
bool runs_own_branch(std::string_view event) {
  return event == "push" || event == "schedule" || event == "workflow_dispatch";
}

bool is_trusted(const Event& event) {
  return runs_own_branch(event.name) && !event.default_branch.empty() &&
         event.subject.branch == event.default_branch;
}

constexpr std::size_t kLongestVariant = 120;
constexpr std::size_t kDeepestMatrix = 16;

enum class MatrixKey : std::uint8_t { variant, shard, shard_total };

MatrixKey kind_of_key(std::string_view key, std::string_view value) {
  static const RE2 always{R"((?i)shard|chunk|split|partition|slice)"};
  static const RE2 with_number{
      R"((?i)index|total|count|group|batch|bucket|worker|container|runner|parallel|(^|[-_])(part|job|ci.?node))"};
  static const RE2 number{R"(\d+(/\d+)?)"};
  static const RE2 total{R"((?i)total|count|^num.?(shards|chunks|splits)|^splits$)"};
  const std::string name{key};
  if (!RE2::PartialMatch(name, always) &&
      !(RE2::PartialMatch(name, with_number) && RE2::FullMatch(std::string{value}, number))) {
    return MatrixKey::variant;
  }
  return RE2::PartialMatch(name, total) ? MatrixKey::shard_total : MatrixKey::shard;
}

std::string matrix_text(std::string_view key, const json::value& value) {
  if (value.is_string()) return std::string{trim(clean_line(value.get_string()))};
  if (value.is_bool()) return value.get_bool() ? clean_line(key) : "";
  if (value.is_double()) return fmt::format("{}", value.get_double());
  return value.is_null() ? "" : json::serialize(value);
}

struct LegParts {
  std::vector<std::string> variant;
  std::vector<std::string> shard;

  /// The recursion is safe, since the parser limits the depth.
  void add(const std::string& key, const json::value& value) {
    if (const auto* fields = value.if_object()) {
      // For an entry with a `name`, use only that and ignore its paths and flags.
      const bool named = !key.empty() && fields->contains("name");
      for (const auto& field : *fields) {
        if (named && field.key() != "name") continue;
        add(key.empty() ? std::string{field.key()} : key + "-" + std::string{field.key()},
            field.value());
      }
    } else if (const auto* items = value.if_array()) {
      for (const json::value& item : *items) add(key, item);
    } else if (const std::string text = matrix_text(key, value); !text.empty()) {
      const MatrixKey kind = kind_of_key(key, text);
      if (kind == MatrixKey::variant) variant.push_back(text);
      if (kind == MatrixKey::shard) shard.push_back(text.substr(0, text.find('/')));
    }
  }
};

}  // namespace

std::string Event::run_url(const std::string& id, std::uint32_t attempt) const {
  const std::string url = repository_url() + "/actions/runs/" + id;
  return attempt > 1 ? fmt::format("{}/attempts/{}", url, attempt) : url;
}

std::string Event::artifact_url(std::int64_t id) const {
  const std::string run = run_url(run_id, 1);
  return id > 0 ? fmt::format("{}/artifacts/{}", run, id) : run + "#artifacts";
}

collect::Subject Event::subject_to_collect() const {
  return {.run = subject,
          .fork = fork,
          .may_relay_a_fork = may_relay_a_fork(subject.event.name),
          .relayed = relayed(),
          .trusted = trusted,
          .base_branch = base_branch};
}

Event read_event(const Environment& environment, Timestamp now) {
  for (const char* name : {"GITHUB_EVENT_NAME", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"}) {
    if (!environment.get(name).empty()) continue;
    throw UsageError{fmt::format(
        "{} is not set, so this is no step of a GitHub workflow. Elsewhere, use 'scan'.", name)};
  }
  const std::string file = environment.get("GITHUB_EVENT_PATH");
  const json::value body = file.empty() ? json::value{} : parse_json(read_file(file), file);

  Event event{.name = environment.get("GITHUB_EVENT_NAME"),
              .server_url = or_else(environment.get("GITHUB_SERVER_URL"), "https://github.com"),
              .api_url = or_else(environment.get("GITHUB_API_URL"), "https://api.github.com"),
              .repository = environment.get("GITHUB_REPOSITORY"),
              .repository_id = parse_integer(environment.get("GITHUB_REPOSITORY_ID"))
                                   .value_or(json_integer(body, "repository/id").value_or(0)),
              .default_branch = json_text(body, "repository/default_branch"),
              .workspace = or_else(environment.get("GITHUB_WORKSPACE"), "."),
              .run_id = environment.get("GITHUB_RUN_ID"),
              .run_attempt = attempt_number(parse_integer(environment.get("GITHUB_RUN_ATTEMPT"))),
              .job = environment.get("GITHUB_JOB")};
  // A tag keeps its "refs/tags/", so that one named like the default branch is not taken for it.
  event.subject = {.id = event.run_id,
                   .attempt = event.run_attempt,
                   .workflow = workflow_path(environment.get("GITHUB_WORKFLOW_REF")),
                   .commit = environment.get("GITHUB_SHA"),
                   .branch = branch_of(
                       or_else(environment.get("GITHUB_REF"), environment.get("GITHUB_REF_NAME"))),
                   .event = history::event_named(event.name),
                   .started_at = now,
                   .time_source = TimeSource::metadata};
  event.head_owner = event.repository.substr(0, event.repository.find('/'));
  event.head_repository_id = event.repository_id;
  if (event.name == "schedule" || event.relayed()) {  // These run on the default branch only.
    event.default_branch = or_else(event.default_branch, event.subject.branch);
  }

  if (event.relayed()) {
    read_relayed_run(event, json_at(body, "workflow_run"));
  } else if (event.name == "push" && !json_flag(body, "created")) {
    event.base_commit = json_text(body, "before");
  } else if (event.name == "issue_comment") {
    // Such a workflow may check out the pull request, and the payload does not say whose it is.
    event.fork = json_at(body, "issue/pull_request").is_object();
  } else if (event.name == "merge_group") {
    read_merge_group(event, json_at(body, "merge_group"));
  } else if (event.name.starts_with("pull_request")) {
    read_pull_request(event, body, environment);
  }
  event.base_branch = or_else(event.base_branch, queue_base(event.subject.branch));
  if (!event.relayed()) event.subject.job = event.job;
  event.subject.url = event.run_url(event.subject.id, event.subject.attempt);
  event.trusted = is_trusted(event);
  return event;
}

void complete_event(Event& event, Client& client) {
  if (event.default_branch.empty()) {
    event.default_branch = json_text(client.get(""), "default_branch");
    event.trusted = is_trusted(event);
  }
  if (event.relayed() && event.subject.event.name.empty()) {
    if (const auto run = client.find("actions/runs/" + event.subject.id))
      read_relayed_run(event, *run);
  }
  if (event.relayed() && !event.subject.head_commit.empty() && !event.subject.pull_request)
    find_pull_request(event, client);
}

bool may_relay_a_fork(std::string_view event) {
  return event == "workflow_run" || event == "issue_comment";
}

collect::Trust trust_in(const collect::RunRecord& run, std::string_view default_branch) {
  using collect::Trust;
  if (run.fork != false || may_relay_a_fork(run.event.name)) return Trust::nothing;
  // Such a run belongs to the base, so only its open pull request can rule out a fork.
  if (run.event.name == "pull_request_target" &&
      (!run.pull_request || run.branch == default_branch)) {
    return Trust::nothing;
  }
  return runs_own_branch(run.event.name) && run.branch == default_branch ? Trust::whole_history
                                                                         : Trust::own_results;
}

collect::Leg leg_of(std::string_view matrix) {
  matrix = trim(matrix);
  if (matrix == "null") return {};
  if (!matrix.starts_with('{')) return {truncate(clean_line(matrix), kLongestVariant)};
  LegParts parts;
  try {
    parts.add("", parse_json(matrix, "The matrix", kDeepestMatrix));
  } catch (const Error& error) {
    throw UsageError{fmt::format("{} Give the input 'variant' a plain name.", error.what())};
  }
  std::string variant = join(parts.variant, "-");
  if (variant.size() > kLongestVariant) {  // Legs may differ only in the part cut off.
    variant = truncate(variant, kLongestVariant - 8) + sha256(variant).substr(0, 8);
  }
  return {variant, join(parts.shard, "-")};
}

}  // namespace flaky::github

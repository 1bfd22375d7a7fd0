#include "pipeline/ci_service.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace flaky::pipeline {
namespace {

/// The names of a CI service's variables. Spaces separate alternatives; the first that is set wins.
struct CiVariables {
  std::string_view present, id, attempt, job, shard, shards, job_kind, commit, head_commit, branch,
      pull_request, base_branch, base_commit, default_branch, url;
};

constexpr std::array kServices{
    CiVariables{.present = "GITLAB_CI",
                .id = "CI_JOB_ID",
                .job = "CI_JOB_NAME",
                .shard = "CI_NODE_INDEX",
                .shards = "CI_NODE_TOTAL",
                .commit = "CI_COMMIT_SHA",
                .branch = "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_COMMIT_REF_NAME",
                .pull_request = "CI_MERGE_REQUEST_IID",
                .base_branch = "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
                .base_commit = "CI_MERGE_REQUEST_TARGET_BRANCH_SHA CI_MERGE_REQUEST_DIFF_BASE_SHA "
                               "CI_COMMIT_BEFORE_SHA",
                .default_branch = "CI_DEFAULT_BRANCH",
                .url = "CI_JOB_URL"},
    CiVariables{.present = "JENKINS_URL JENKINS_HOME",
                .id = "BUILD_TAG BUILD_NUMBER",
                .job = "STAGE_NAME",
                .commit = "GIT_COMMIT",
                .branch = "CHANGE_BRANCH BRANCH_NAME GIT_BRANCH",
                .pull_request = "CHANGE_ID",
                .base_branch = "CHANGE_TARGET",
                .url = "BUILD_URL"},
    CiVariables{.present = "CIRCLECI",
                .id = "CIRCLE_BUILD_NUM",
                .job = "CIRCLE_JOB",
                .shard = "CIRCLE_NODE_INDEX",
                .shards = "CIRCLE_NODE_TOTAL",
                .commit = "CIRCLE_SHA1",
                .branch = "CIRCLE_BRANCH",
                .pull_request = "CIRCLE_PR_NUMBER CIRCLE_PULL_REQUEST",
                .url = "CIRCLE_BUILD_URL"},
    CiVariables{.present = "BUILDKITE",
                .id = "BUILDKITE_JOB_ID BUILDKITE_BUILD_ID",
                .job = "BUILDKITE_STEP_KEY BUILDKITE_LABEL",
                .shard = "BUILDKITE_PARALLEL_JOB",
                .shards = "BUILDKITE_PARALLEL_JOB_COUNT",
                .commit = "BUILDKITE_COMMIT",
                .branch = "BUILDKITE_BRANCH",
                .pull_request = "BUILDKITE_PULL_REQUEST",
                .base_branch = "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
                .default_branch = "BUILDKITE_PIPELINE_DEFAULT_BRANCH",
                .url = "BUILDKITE_BUILD_URL"},
    // Azure's BUILD_SOURCEBRANCHNAME is not used, since it gives `main` for `feature/main`.
    CiVariables{
        .present = "TF_BUILD",
        .id = "BUILD_BUILDID",
        .attempt = "SYSTEM_JOBATTEMPT",
        .job = "SYSTEM_PHASENAME",
        .shard = "SYSTEM_JOBPOSITIONINPHASE",
        .shards = "SYSTEM_TOTALJOBSINPHASE",
        .job_kind = "SYSTEM_PARALLELEXECUTIONTYPE",
        .commit = "BUILD_SOURCEVERSION",
        .head_commit = "SYSTEM_PULLREQUEST_SOURCECOMMITID",
        .branch = "SYSTEM_PULLREQUEST_SOURCEBRANCH BUILD_SOURCEBRANCH",
        .pull_request = "SYSTEM_PULLREQUEST_PULLREQUESTNUMBER SYSTEM_PULLREQUEST_PULLREQUESTID",
        .base_branch = "SYSTEM_PULLREQUEST_TARGETBRANCH"}};

CiJob read_job(const CiVariables& names, const Environment& environment) {
  // Returns the pattern's capture group from the first variable that matches.
  const auto value = [&](std::string_view variables, const char* pattern = "(.+)") {
    std::string found;
    for (const std::string_view name : split(variables, ' ')) {
      if (RE2::FullMatch(clean_line(trim(environment.get(name))), pattern, &found)) break;
    }
    return found;
  };
  constexpr const char* kBranch = "(?:refs/heads/|refs/remotes/origin/|origin/)?(.+)";
  // Buildkite may say HEAD, and GitLab all zeros.
  constexpr const char* kCommit = "(0*[1-9a-f][0-9a-f]*)";
  const std::string job = value(names.job, R"((.+?)(?: \d+/\d+)?)");
  // CircleCI and Azure number a job even where it is the only one. Azure also numbers the legs of a
  // matrix, each of which runs every test.
  const bool is_whole = value(names.shards) == "1" || value(names.job_kind) == "MultiConfiguration";
  return {.run = {.id = value(names.id),
                  .attempt = static_cast<std::uint32_t>(
                      parse_integer(value(names.attempt, R"(([1-9]\d{0,5}))")).value_or(1)),
                  .workflow = job,
                  .commit = value(names.commit, kCommit),
                  .head_commit = value(names.head_commit, kCommit),
                  .branch = value(names.branch, kBranch),
                  .pull_request = parse_integer(value(names.pull_request, R"((?:.*/)?(\d{1,9}))")),
                  .url = value(names.url, "(https?://.+)"),
                  .job = job},
          .shard = is_whole ? "" : value(names.shard),
          .default_branch = value(names.default_branch, kBranch),
          .base_branch = value(names.base_branch, kBranch),
          .base_commit = value(names.base_commit, kCommit)};
}

}  // namespace

bool is_in_ci(const Environment& environment) {
  const std::string flag = lowercase(environment.get("CI"));
  return (!flag.empty() && flag != "false" && flag != "0") ||
         !environment.get("GITHUB_EVENT_NAME").empty() || read_ci_job(environment);
}

std::optional<CiJob> read_ci_job(const Environment& environment) {
  for (const CiVariables& names : kServices) {
    const auto is_set = [&](std::string_view name) { return !environment.get(name).empty(); };
    if (std::ranges::any_of(split(names.present, ' '), is_set)) return read_job(names, environment);
  }
  return std::nullopt;
}

}  // namespace flaky::pipeline

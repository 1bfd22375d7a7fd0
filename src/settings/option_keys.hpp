#pragma once

#include <cstdint>
#include <optional>

#include "diagnose/questions/questions.hpp"
#include "judge/gate.hpp"
#include "judge/policy.hpp"
#include "mining/review.hpp"
#include "publish/digest_posts.hpp"
#include "render/report.hpp"
#include "settings/options.hpp"

namespace flaky {

enum class Format : std::uint8_t { text, json, markdown, html, csv, slack, teams };
enum class When : std::uint8_t { automatic, always, never };

/// Every option's name and type. Its help and default are defined with the commands that take it.
namespace opt {

inline constexpr CommaList kArtifacts{{"artifacts"}};
inline constexpr CommaList kLabels{{"labels"}};
inline constexpr CommaList kReviewers{{"reviewers"}};
inline constexpr Duration kBudget{{"budget"}};
inline constexpr Integer kCandidates{{"candidates"}, 0};
inline constexpr Integer kDigestDays{{"digest-days"}, 1, 365};
inline constexpr Integer kKeepDays{{"keep-days"}, 1, 36'500};
inline constexpr Integer kLinkIssuesRequests{{"link-issues-requests"}, 1};
inline constexpr Integer kLlmAnswerTokens{{"llm-answer-tokens"}, 16};
inline constexpr Integer kLlmContextTokens{{"llm-context-tokens"}, 100};
inline constexpr Integer kLlmMaxCalls{{"llm-max-calls"}, 0};
inline constexpr Integer kLlmSamples{{"llm-samples"}, 1, 25};
inline constexpr Integer kLlmTimeout{{"llm-timeout"}, 1, 86'400};
inline constexpr Integer kMaxArchiveEntries{{"max-archive-entries"}, 1};
inline constexpr Integer kMaxArchiveMb{{"max-archive-mb"}, 1};
inline constexpr Integer kMaxDepth{{"max-depth"}, 1};
inline constexpr Integer kMaxFailures{{"max-failures"}, 0};
inline constexpr Integer kMaxReportMb{{"max-report-mb"}, 1};
inline constexpr Integer kMaxRequests{{"max-requests"}, 1};
inline constexpr Integer kMaxTests{{"max-tests"}, 0, 500};
inline constexpr Integer kMaxWait{{"max-wait"}, 0, 21'600};
inline constexpr Integer kMinFlips{{"min-flips"}, 1};
inline constexpr Integer kOldAfterDays{{"old-after-days"}, 1, 3650};
inline constexpr Integer kRepeats{{"repeats"}, 0, 1000};
inline constexpr Integer kRequestBudget{{"request-budget"}, 1};
inline constexpr Integer kRequestTimeout{{"request-timeout"}, 1, 3600};
inline constexpr Integer kRetries{{"retries"}, 0, 100};
inline constexpr Integer kTop{{"top"}, 1};
inline constexpr Integer kTrialAfterDays{{"trial-after-days"}, 0, 3650};
inline constexpr Integer kVerifyRuns{{"verify-runs"}, 1};
inline constexpr Integer kVerifyTimeout{{"verify-timeout"}, 1};
inline constexpr Integer kWindowDays{{"window-days"}, 1};
inline constexpr List kCurrent{{"current"}};
inline constexpr List kExclude{{"exclude"}};
inline constexpr List kHistory{{"history"}};
inline constexpr List kLabel{{"label"}};
inline constexpr List kOrg{{"org"}};
inline constexpr List kOwner{{"owner"}};
inline constexpr List kPassEnv{{"pass-env"}};
inline constexpr List kReports{{"reports"}};
inline constexpr List kRules{{"rules"}};
inline constexpr List kWebhook{{"webhook"}};
inline constexpr Number kRiskThreshold{{"risk-threshold"}, 0, 1};
inline constexpr Number kThreshold{{"threshold"}, 0, 1};
inline constexpr Switch kAll{{"all"}};
inline constexpr Switch kOneRepository{{"one-repository"}};
inline constexpr Switch kApply{{"apply"}};
inline constexpr Switch kDryRun{{"dry-run"}};
inline constexpr Switch kDryRunPr{{"dry-run-pr"}};
inline constexpr Switch kIssues{{"issues"}};
inline constexpr Switch kLinkIssues{{"link-issues"}};
inline constexpr Switch kListInputs{{"list-inputs"}};
inline constexpr Switch kListRunInputs{{"list-run-inputs"}};
inline constexpr Switch kListSettings{{"list-settings"}};
inline constexpr Switch kLlmFixes{{"llm-fixes"}};
inline constexpr Switch kLlmNoFixes{{"llm-no-fixes"}};
inline constexpr Switch kLlmShowPrompt{{"llm-show-prompt"}};
inline constexpr Switch kOpenPr{{"open-pr"}};
inline constexpr Switch kRiskyTests{{"risky-tests"}};
inline constexpr Switch kUpload{{"upload"}};
inline constexpr Switch kUploadReport{{"upload-report"}};
inline constexpr Switch kWrite{{"write"}};
inline constexpr Text kAction{{"action"}};
inline constexpr Text kAnswers{{"answers"}};
inline constexpr Text kBadge{{"badge"}};
inline constexpr Text kBase{{"base"}};
inline constexpr Text kBaseBranch{{"base-branch"}};
inline constexpr Text kCaFile{{"ca-file"}};
inline constexpr Text kCache{{"cache"}};
inline constexpr Text kCommand{{"command"}};
inline constexpr Text kCondition{{"condition"}};
inline constexpr Text kGood{{"good"}};
inline constexpr Text kDefaultBranch{{"default-branch"}};
inline constexpr Text kDiff{{"diff"}};
inline constexpr Text kEmbeddingBaseUrl{{"embedding-base-url"}};
inline constexpr Text kEmbeddingModel{{"embedding-model"}};
inline constexpr Text kFeedback{{"feedback"}};
inline constexpr Text kHistoryBranch{{"history-branch"}};
inline constexpr Text kLink{{"link"}};
inline constexpr Text kLlmApiKey{{"llm-api-key"}};
inline constexpr Text kLlmBaseUrl{{"llm-base-url"}};
inline constexpr Text kLlmCache{{"llm-cache"}};
inline constexpr Text kLlmModel{{"llm-model"}};
inline constexpr Text kJobId{{"job-id"}};
inline constexpr Text kJobWorkflow{{"job-workflow"}};
inline constexpr Text kMatrix{{"matrix"}};
inline constexpr Text kOutput{{"output"}};
inline constexpr Text kOutputDir{{"output-dir"}};
inline constexpr Text kQuarantineList{{"quarantine-list"}};
inline constexpr Text kRepo{{"repo"}};
inline constexpr Text kRepoRoot{{"repo-root"}};
inline constexpr Text kReset{{"reset"}};
inline constexpr Text kRetryCommand{{"retry-command"}};
inline constexpr Text kRunner{{"runner"}};
inline constexpr Text kSeeds{{"seeds"}};
inline constexpr Text kSettings{{"settings"}};
inline constexpr Text kSetup{{"setup"}};
inline constexpr Text kShell{{"shell"}};
inline constexpr Text kShard{{"shard"}};
inline constexpr Text kSince{{"since"}};
inline constexpr Text kState{{"state"}};
inline constexpr Text kTask{{"task"}};
inline constexpr Text kTest{{"test"}};
inline constexpr Text kTestsRoot{{"tests-root"}};
inline constexpr Text kToken{{"token"}};
inline constexpr Text kTune{{"tune"}};
inline constexpr Text kVariant{{"variant"}};
inline constexpr Text kVerify{{"verify"}};
inline constexpr Text kWorkingDirectory{{"working-directory"}};
/// `--repeats` of `evaluate`. `kRepeats` is the same flag of `run`.
inline constexpr Integer kAnswerRepeats{{"repeats"}, 1, 100};

inline constexpr auto kFormat = choice<Format>("format", {{"text", Format::text},
                                                          {"json", Format::json},
                                                          {"markdown", Format::markdown},
                                                          {"html", Format::html},
                                                          {"csv", Format::csv},
                                                          {"slack", Format::slack},
                                                          {"teams", Format::teams}});
inline constexpr auto kTable =
    choice<render::CsvTable>("table", {{"tests", render::CsvTable::tests},
                                       {"owners", render::CsvTable::owners},
                                       {"repositories", render::CsvTable::repositories},
                                       {"trend", render::CsvTable::trend}});
inline constexpr auto kWebhookFormat =
    choice<publish::WebhookFormat>("webhook-format", {{"auto", publish::WebhookFormat::by_address},
                                                      {"slack", publish::WebhookFormat::slack},
                                                      {"teams", publish::WebhookFormat::teams},
                                                      {"json", publish::WebhookFormat::json}});
inline constexpr auto kComment = choice<When>(
    "comment", {{"auto", When::automatic}, {"always", When::always}, {"never", When::never}});
inline constexpr decltype(kComment) kQuarantine{{"quarantine"}, kComment.meanings};
inline constexpr auto kFailOn =
    choice<judge::FailOn>("fail-on", {{"never", judge::FailOn::never},
                                      {"new-failures", judge::FailOn::new_failures},
                                      {"unquarantined", judge::FailOn::unquarantined}});
inline constexpr auto kTestOutcome =
    choice<judge::TestOutcome>("test-outcome", {{"success", judge::TestOutcome::success},
                                                {"failure", judge::TestOutcome::failure},
                                                {"cancelled", judge::TestOutcome::cancelled},
                                                {"skipped", judge::TestOutcome::skipped}});
inline constexpr auto kRule = choice<judge::Rule>(
    "rule", {{"evidence", judge::Rule::evidence}, {"flips", judge::Rule::flips}});
inline constexpr auto kPrompt =
    choice<diagnose::RiskPrompt>("prompt", {{"zero-shot", diagnose::RiskPrompt::zero_shot},
                                            {"reasoning", diagnose::RiskPrompt::reasoning},
                                            {"few-shot", diagnose::RiskPrompt::few_shot}});
/// Whether to read the code that a test uses, and whether to show a report's comments.
inline constexpr auto kContext = choice<bool>("context", {{"code", true}, {"none", false}});
inline constexpr auto kTextContext =
    choice<bool>("text-context", {{"description", false}, {"comments", true}});
inline constexpr auto kCodeContext = choice<std::optional<mining::FixContext>>(
    "code-context", {{"none", std::nullopt},
                     {"methods", mining::FixContext::methods},
                     {"files", mining::FixContext::files}});

}  // namespace opt
}  // namespace flaky

#include "settings/file.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tuple>
#include <type_traits>
#include <variant>

#include "net/url.hpp"
#include "settings/option_keys.hpp"
#include "settings/publishing_options.hpp"
#include "source/toml.hpp"
#include "source/words.hpp"
#include "support/error.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {

using enum Setting::Kind;

template <class Key>
Setting of(const Key& key, Setting::Kind kind = ordinary) {
  Setting setting{.option = {.name = key,
                             .value = std::is_same_v<Key, opt::Switch> ? "" : "VALUE",
                             .repeatable = std::is_same_v<Key, opt::List> ||
                                           std::is_same_v<Key, opt::CommaList>},
                  .kind = kind,
                  .check = [key](const Options& options) { std::ignore = options[key]; }};
  if constexpr (requires { key.words(); }) setting.option.choices = key.words();
  if constexpr (requires { key.min; }) setting.range = {key.min, key.max};
  return setting;
}

Setting paths(Setting setting) {
  setting.holds_paths = true;
  return setting;
}

Setting runner() {
  Setting setting = of(opt::kRunner, finds_reports);
  setting.option.choices = execute::runner_names();
  return setting;
}

Setting reviewers() {
  Setting setting = of(opt::kReviewers);
  setting.check = read_reviewers;
  return setting;
}

Setting model_address() {
  Setting setting = of(opt::kLlmBaseUrl, guarded);
  setting.check = [](const Options& options) {
    try {
      const net::Url url = net::parse_url(trim(options[opt::kLlmBaseUrl]));
      if (url.confidential() && url.credentials.empty()) return;
    } catch (const Error&) {  // Fall through to the error below.
    }
    throw UsageError{fmt::format(
        "{} must be an https address, or an http one on loopback, with no password in it.",
        options.spelling(opt::kLlmBaseUrl))};
  };
  return setting;
}

constexpr std::size_t kMostBytes = std::size_t{32} * 1024;
constexpr int kMostLinesSkipped = 20;

std::string printable(std::string_view text) { return truncate(clean_line(redact(text)), 300); }

std::string why_no_setting(const std::string& key) {
  const std::string plain = replace_all(lowercase(key), "_", "-");
  for (const auto& [name, reason] : options_outside_settings()) {
    // Also recognise names such as `github-token` and `api-key` as secrets.
    if (plain == name || (name == "token" && plain.ends_with("-token")) ||
        (name == "llm-api-key" && plain.ends_with("api-key"))) {
      return fmt::format("'{}' cannot be set here: {}.", printable(key), reason);
    }
  }
  std::vector<std::string> names;
  for (const Setting& setting : all_settings()) names.push_back(setting.option.name);
  return fmt::format("There is no setting '{}'. Did you mean '{}'?", printable(key),
                     nearest_word(key, names));
}

/// Returns the nearest valid value as TOML, or empty if there is none.
std::string nearest_value(const Setting& setting, const std::string& written) {
  const std::string word = lowercase(trim(written));
  const bool yes = source::is_one_of(word, {"true", "yes", "y", "on", "1", "always"});
  const bool no = source::is_one_of(word, {"false", "no", "n", "off", "0", "never", "none"});
  const std::vector<std::string>& choices = setting.option.choices;
  if (setting.option.value.empty())
    return yes ? "true" : no ? "false" : nearest_word(word, {"true", "false"});
  if (!choices.empty()) {
    // Map "yes" and "no" by meaning, since by spelling a "yes" may be nearest to "never".
    const bool has_never = std::ranges::count(choices, "never") > 0;
    const std::string meant = has_never && no    ? "never"
                              : has_never && yes ? choices[1]
                                                 : nearest_word(word, choices);
    return '"' + meant + '"';
  }
  double number = 0;
  if (!setting.range ||
      std::from_chars(word.data(), word.data() + word.size(), number).ec != std::errc{} ||
      !std::isfinite(number)) {
    return {};
  }
  const auto [least, most] = *setting.range;
  return fmt::to_string(std::clamp(most > 1 ? std::round(number) : number, least, most));
}

std::optional<std::string> scalar_text(const json::value& value) {
  if (value.is_string()) return std::string{value.get_string()};
  if (value.is_double()) return fmt::to_string(value.get_double());
  if (value.is_number() || value.is_bool()) return json::serialize(value);
  return std::nullopt;
}

std::string text_of(const Setting& setting, const json::value& value) {
  const Option& option = setting.option;
  const bool takes_text = !option.value.empty() && option.choices.empty() && !setting.range;
  if (takes_text && value.is_bool()) {
    throw UsageError{fmt::format("'{}' takes text in quotes, not true or false.", option.name)};
  }
  if (const auto text = scalar_text(value)) return *text;
  if (!option.repeatable) {
    throw UsageError{fmt::format("'{}' takes one value, not a list or a table.", option.name)};
  }
  const json::array* items = value.if_array();
  if (items == nullptr || !std::ranges::all_of(*items, &json::value::is_string)) {
    throw UsageError{
        fmt::format(R"('{0}' takes a list of texts, as in {0} = ["one", "two"].)", option.name)};
  }
  std::vector<std::string> lines;
  for (const json::value& item : *items) lines.emplace_back(item.get_string());
  return join(lines, "\n");
}

std::string checked_value(const Setting& setting, const json::value& value) {
  std::string text = text_of(setting, value);
  try {
    Options alone{{setting.option}, Options::Origin::settings_file};
    alone.set(setting.option.name, text);
    setting.check(alone);
    return alone[opt::Text{{setting.option.name}}];
  } catch (const UsageError& error) {
    const std::string nearest = nearest_value(setting, text);
    throw UsageError{printable(error.what()) +
                     (nearest.empty() ? "" : fmt::format(" Did you mean {}?", nearest))};
  }
}

void read_entry(const source::TomlEntry& entry, SettingsFile& file) {
  try {
    if (entry.value.is_object()) {
      throw UsageError{
          fmt::format("'{}' is a table, and this file has none. Put its keys at the "
                      "top level, with no heading.",
                      printable(entry.key))};
    }
    const Setting* setting = find_setting(entry.key);
    if (setting == nullptr) throw UsageError{why_no_setting(entry.key)};
    file.values[entry.key] = checked_value(*setting, entry.value);
  } catch (const UsageError& error) {
    file.problems.push_back({entry.line, error.what()});
  }
}

/// Explains a line pasted from a workflow, with a colon or without quotes. Returns empty for any
/// other mistake.
std::string explain_pasted_line(std::string_view line) {
  static const RE2 pasted{R"(\s*([\w-]+)\s*([:=])\s*([^\s"'\[{|#][^"#\\]*?)\s*(?:#.*)?)"};
  static const RE2 has_colon{R"(^\s*[\w-]+\s*:)"};
  static const RE2 needs_no_quotes{R"(true|false|(0|[1-9]\d*)(\.\d+)?)"};
  std::string key;
  std::string sign;
  std::string value;
  const std::string written{trim(line)};
  if (RE2::FullMatch(written, pasted, &key, &sign, &value) && find_setting(key) != nullptr) {
    const bool is_bare = RE2::FullMatch(lowercase(value), needs_no_quotes);
    const std::string meant = is_bare ? lowercase(value) : '"' + value + '"';
    if (sign == ":" || meant != value)
      return fmt::format("This is not TOML. Did you mean {} = {}?", key, printable(meant));
  }
  if (RE2::PartialMatch(written, has_colon))
    return "This is not TOML, which has = where a workflow has a colon.";
  return {};
}

/// Skips the lines that do not parse. The first error may cause later ones, so those are reported
/// only if they look pasted from a workflow.
std::vector<source::TomlEntry> read_entries(std::string_view text, SettingsFile& file) {
  const auto pieces = split(text, '\n');
  std::vector<std::string> lines{pieces.begin(), pieces.end()};
  for (int skipped = 0; skipped < kMostLinesSkipped; ++skipped) {
    auto read = source::read_toml_entries(join(lines, "\n"));
    const auto* error = std::get_if<source::TomlSyntaxError>(&read);
    if (error == nullptr) return std::get<0>(std::move(read));
    std::size_t at = std::clamp<std::size_t>(error->line, 1, lines.size());
    while (at > 1 && trim(lines[at - 1]).empty()) --at;
    std::string message = explain_pasted_line(lines[at - 1]);
    if (message.empty() && skipped == 0)
      message = fmt::format("This is not TOML. {}.", printable(error->description));
    if (!message.empty()) file.problems.push_back({static_cast<std::uint32_t>(at), message});
    lines[at - 1].clear();
  }
  return {};
}

}  // namespace

const std::vector<Setting>& all_settings() {
  using namespace opt;
  // clang-format off
  static const std::vector<Setting> settings{
      of(kFailOn), of(kMinFlips), of(kWindowDays), of(kRule), of(kDefaultBranch), of(kTestsRoot),

      of(kBudget), of(kMaxFailures), of(kRepeats), runner(),
      of(kRetryCommand, guarded), of(kPassEnv, guarded),
      of(kReset, guarded), of(kSetup, guarded),

      of(kArtifacts), of(kReports, finds_reports),
      of(kMaxReportMb, finds_reports), of(kMaxArchiveMb, finds_reports),
      of(kMaxArchiveEntries, finds_reports), of(kMaxDepth, finds_reports),

      paths(of(kHistory)), of(kHistoryBranch, guarded), of(kKeepDays), of(kRequestBudget),

      of(kComment, harmless), of(kUpload, harmless), of(kUploadReport, harmless), of(kRiskyTests),

      of(kQuarantine), of(kExclude), of(kRetries), of(kMaxTests), of(kTrialAfterDays),
      of(kOldAfterDays), of(kLabels), reviewers(), of(kIssues),

      of(kDigestDays), of(kWebhookFormat),

      of(kLlmModel, guarded), model_address(), of(kEmbeddingModel, guarded), of(kLlmSamples),
      of(kLlmMaxCalls), of(kLlmContextTokens), of(kLlmAnswerTokens), of(kLlmTimeout), of(kLlmFixes),

      paths(of(kRules)), of(kRiskThreshold), of(kContext), of(kPrompt), of(kVerifyRuns),
      of(kVerifyTimeout),

      of(kLinkIssues), of(kLinkIssuesRequests), paths(of(kFeedback)), of(kLabel), of(kThreshold),
      of(kMaxRequests), of(kCandidates), of(kTextContext), of(kCodeContext)};
  // clang-format on
  return settings;
}

const Setting* find_setting(std::string_view name) {
  const auto found = std::ranges::find_if(
      all_settings(), [&](const Setting& setting) { return setting.option.name == name; });
  return found == all_settings().end() ? nullptr : &*found;
}

const std::vector<NoSetting>& options_outside_settings() {
  static const std::vector<NoSetting> options = [] {
    using namespace opt;
    std::vector<NoSetting> all;
    const auto add = [&](std::initializer_list<Key> keys, std::string_view reason) {
      for (const Key& key : keys) all.push_back({key, reason});
    };
    add({kToken, kLlmApiKey, kWebhook},
        "it is a secret. Give it as an input or in the environment, and revoke any that was "
        "committed");
    add({kCaFile, kRequestTimeout, kMaxWait, kDryRun},
        "it is needed before this file can be fetched. Give it as an input or a flag");
    add({kMatrix, kJobId, kJobWorkflow}, "GitHub's runner sets it. Remove it");
    add({kCommand, kShell, kWorkingDirectory, kVariant, kTestOutcome, kOutputDir},
        "it differs from step to step. Give it as an input or a flag");
    // clang-format off
    add({kBase, kBaseBranch, kCurrent, kDiff, kQuarantineList, kFormat, kBadge, kOutput, kRepo,
         kRepoRoot, kApply, kOpenPr, kDryRunPr, kAll, kVerify, kCache, kLlmCache, kLlmNoFixes,
         kEmbeddingBaseUrl, kShard, kCondition, kGood, kOrg, kOwner, kSince, kTable, kState, kLink},
        "it belongs to one command. Give it as a flag");
    // clang-format on
    return all;
  }();
  return options;
}

std::optional<std::string> SettingsFile::value_of(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional{found->second};
}

std::string SettingsFile::describe_problems() const {
  constexpr std::size_t kMostTold = 5;
  std::vector<std::string> told;
  for (const Problem& problem : problems) {
    if (told.size() == kMostTold) {
      told.push_back(fmt::format("And {} more.", problems.size() - kMostTold));
      break;
    }
    told.push_back(fmt::format("Line {}: {}", problem.line, problem.message));
  }
  return join(told, " ");
}

std::string first_settings(const OptionList& known, const std::string& default_branch,
                           const std::string& tests_root) {
  std::string text =
      "# Settings for flaky-detector's actions and commands. Keys are named as inputs and flags "
      "are,\n"
      "# and those override them. A pull request is judged by the base branch's copy of this "
      "file.\n";
  const auto add = [&](const opt::Key& key, std::string_view start, std::string_view value) {
    const Option& option = *std::ranges::find(known, key.name, &Option::name);
    text += fmt::format("\n# {}\n{}{} = {}\n", option.help, start, key.name,
                        value.empty() ? option.fallback : value);
  };
  const auto quoted = [](const std::string& value) { return json::serialize(json::string{value}); };
  if (default_branch != "main" && default_branch != "master")
    add(opt::kDefaultBranch, "", quoted(default_branch));
  if (!tests_root.empty()) add(opt::kTestsRoot, "", quoted(tests_root));
  add(opt::kBudget, "# ", quoted("10m"));
  add(opt::kRepeats, "# ", "");
  add(opt::kHistoryBranch, "# ", quoted("flaky-history"));
  add(opt::kRetries, "# ", "");
  add(opt::kExclude, "# ", R"(["*payments*"])");
  add(opt::kLabels, "# ", R"(["flaky"])");
  add(opt::kReviewers, "# ", "[]");
  add(opt::kIssues, "# ", "");
  return text;
}

SettingsFile parse_settings(std::string text) {
  if (text.size() > kMostBytes)
    return {.problems = {{1, "The file is over 32 KB, which is too large for settings."}}};
  try {
    reports::decode_text(text);
  } catch (const Error&) {
    return {.problems = {{1, "The file is not text. Save it as UTF-8."}}};
  }
  SettingsFile file;
  for (const source::TomlEntry& entry : read_entries(without_bom(text), file))
    read_entry(entry, file);
  std::ranges::stable_sort(file.problems, {}, &SettingsFile::Problem::line);
  return file;
}

}  // namespace flaky

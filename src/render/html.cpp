#include "render/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "crypto/crypto.hpp"
#include "model/totals.hpp"
#include "render/blame_words.hpp"
#include "render/embedded.hpp"
#include "render/failure_list.hpp"
#include "render/headline.hpp"
#include "render/json_writer.hpp"
#include "render/objections.hpp"
#include "render/page_repository.hpp"
#include "render/phrases.hpp"
#include "render/totals.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

constexpr std::size_t kMaxHealthyCells = 1'000'000;
constexpr std::size_t kMaxListed = 200;
constexpr std::size_t kCurrentErrorBytes = 8000;

/// The traces of the first few failures, keyed by test id and signature.
std::map<std::pair<std::string_view, std::string_view>, std::string_view> traces_of(
    const std::vector<ListedFailure>& failures, const History& history) {
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> traces;
  for (const ListedFailure& listed : first_few(failures, kMaxListed))
    traces.try_emplace({listed.failure->test, listed.failure->signature});
  for (const auto& [key, sample] : history.samples) {
    const auto wanted = traces.find({history.tests[key.first].id, history.signatures[key.second]});
    if (wanted != traces.end()) wanted->second = sample.trace;
  }
  return traces;
}

json::object triage_data(const Triage& triage, const History& history) {
  const std::vector<ListedFailure> failures = list_failures(triage);
  const auto traces = traces_of(failures, history);
  const auto failure = [&](const ListedFailure& listed) {
    const JudgedFailure& item = *listed.failure;
    return json::object{
        {"test", clean_line(item.test)},
        {"suffix", clean_line(listed.suffix())},
        {"blame", class_of(item) == FailureClass::on_the_list ? "flaky" : name_of(item.blame())},
        {"label", label_of(item)},
        {"why", clean_line(describe(item))},
        {"message", excerpt(item.message, kCurrentErrorBytes)},
        {"trace", excerpt(traces.at({item.test, item.signature}), kCurrentErrorBytes)},
        {"command", clean_line(item.notes.command)}};
  };
  std::vector<std::string> doubts = sentences(triage.doubts, Names::in_backticks);
  if (triage.gate) {
    for (const std::string& objection : sentences(triage.gate->objections, Names::in_backticks)) {
      if (std::ranges::find(doubts, objection) == doubts.end()) doubts.push_back(objection);
    }
  }
  return {{"headline", headline(triage)},
          {"advice", what_to_do(triage)},
          {"doubts", json_list(doubts, clean_line)},
          {"failureCount", failures.size()},
          {"failures", json_list(failures, failure, kMaxListed)}};
}

void add_records(const Findings& findings, std::size_t repository, json::array& records) {
  const auto add = [&](const char* kind, std::string_view id,
                       const std::vector<std::string>& owners, std::optional<double> days) {
    records.push_back(json::object{{"kind", kind},
                                   {"repository", repository},
                                   {"id", clean_line(id)},
                                   {"owners", json_list(owners, clean_line)},
                                   {"days", days ? json::value(*days) : json::value{}}});
  };
  for (const auto& [id, owners, since] : findings.quarantined)
    add("quarantined", id, owners,
        since ? std::optional{days_between(*since, findings.judgement.window_end)} : std::nullopt);
  for (const FixedTest& test : findings.fixed) {
    if (test.at >= findings.judgement.period_start())
      add("fixed", findings.history.tests[test.test].id, test.owners, test.days_to_fix);
  }
}

json::object trend_data(const ScopedTrend& trend) {
  json::object data = direction_json(trend.direction);
  data["text"] = describe(trend.direction);
  data["owner"] = trend.owner ? json::value(clean_line(*trend.owner)) : json::value{};
  data["repository"] = trend.repository ? json::value(*trend.repository) : json::value{};
  data["counted"] = json::value_from(trend.counted);
  return data;
}

/// The errors that several tests share, each with a real message from one of the tests.
class SharedErrors {
 public:
  explicit SharedErrors(Repositories repositories) {
    std::map<std::string_view, std::size_t> by_signature;
    for (const Findings& findings : repositories) {
      for (const FailureGroup& group : findings.judgement.groups) {
        const auto [known, is_new] =
            by_signature.try_emplace(findings.history.signatures[group.signature], messages.size());
        if (is_new)
          messages.emplace_back(truncate(clean_line(message_of(findings.history, group)), 300));
        for (const TestIndex test : group.tests)
          of_test[{&findings, test}].emplace_back(known->second);
      }
    }
  }

  json::array messages;
  std::map<std::pair<const Findings*, TestIndex>, json::array> of_test;
};

/// What the HTML report's script shows. data/page/data.d.ts describes it.
std::string page_data(Repositories repositories) {
  const Findings& first = repositories.front();
  std::vector<RepositoryData> parts;
  parts.reserve(repositories.size());
  json::array records;
  for (const Findings& findings : repositories) {
    add_records(findings, parts.size(), records);
    parts.emplace_back(findings, kMaxHealthyCells / repositories.size());
  }
  SharedErrors errors{repositories};
  // Write long lists an item at a time, since a JSON tree takes many times the memory of its text.
  JsonWriter out;
  out.open('{').key("repositories").open('[');
  for (const RepositoryData& part : parts) out.raw(json::serialize(part.whole()));
  out.close(']').key("tests").open('[');
  std::size_t left_out = 0;
  for (const auto& [findings, verdict] : ranked_tests(repositories)) {
    const auto repository = static_cast<std::size_t>(findings - repositories.data());
    if (!parts[repository].shows(*verdict)) {
      ++left_out;
      continue;
    }
    json::object test = parts[repository].test_data(*verdict);
    test["repository"] = repository;
    test["sharedErrors"] = std::move(errors.of_test[{findings, verdict->test}]);
    out.raw(json::serialize(test));
  }
  out.close(']');
  std::vector<std::string> notices = first.notices;
  if (left_out > 0)
    notices.push_back(fmt::format("This page leaves out {}, which the JSON report lists.",
                                  count_of(left_out, "healthy test")));

  json::object data{{"version", FLAKY_VERSION},
                    {"windowDays", first.window_days},
                    {"period", period_of(first)},
                    {"warningCount", first.warnings.size()}};
  data["notices"] = json_list(notices, clean_line);
  data["warnings"] = json_list(
      first.warnings, [](const Warning& item) { return clean_line(describe(item)); }, kMaxListed);
  data["links"] = json_list(first.links, link_data);
  data["current"] =
      first.current ? json::value(triage_data(*first.current, first.history)) : json::value{};
  data["sharedErrors"] = std::move(errors.messages);
  data["records"] = std::move(records);
  data["trends"] = json_list(trends_of(repositories), trend_data);
  for (const auto& member : data) out.key(member.key()).raw(json::serialize(member.value()));
  return std::move(out.close('}')).text();
}

constexpr std::size_t kRowsWithoutScript = 200;

/// Each module comes after those that it imports.
constexpr std::array kPageModules{"page/dom.js",      "page/outcomes.js", "page/figures.js",
                                  "page/filters.js",  "page/trend.js",    "page/heatmap.js",
                                  "page/details.js",  "page/ranking.js",  "page/totals.js",
                                  "page/overview.js", "page/main.js"};

std::string page_text(std::string_view plain) {
  return replace_all(replace_all(replace_all(clean_line(plain), "&", "&amp;"), "<", "&lt;"), ">",
                     "&gt;");
}

/// Table rows for viewers that run no scripts, such as some CI servers.
std::string rows_without_script(Repositories repositories) {
  const std::vector<RankedTest> tests = ranked_tests(repositories);
  std::string rows;
  for (const RankedTest& test : first_few(tests, kRowsWithoutScript)) {
    const Verdict& verdict = *test.verdict;
    rows += fmt::format(
        "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
        page_text(test.id() + (repositories.size() > 1 ? " in " + test.findings->repository : "")),
        name_of(verdict.status),
        verdict.flaked_in.empty()
            ? ""
            : describe(verdict.recent_rate, verdict.rate, period_of(*test.findings)),
        describe(verdict.cost, period_of(*test.findings)));
  }
  return rows;
}

// An inline script cannot import, so the modules are joined into one.
std::string page_script() {
  std::string script;
  for (const char* module : kPageModules) {
    std::string_view text = embedded_files().at(module);
    while (text.starts_with("import ")) text = trim(text.substr(text.find(';') + 1));
    script += fmt::format("{}\n", text);
  }
  return script;
}

/// The Content-Security-Policy source that allows one inline script or style.
std::string policy_source(std::string_view code) {
  return fmt::format("'sha256-{}'", base64_encode(sha256_bytes(code)));
}

}  // namespace

std::string html(Repositories repositories) {
  const std::string script = page_script();
  const std::string_view style = embedded_files().at("page/page.css");
  // Escape "<", so that no text can close the element that holds the data.
  const std::string data = replace_all(page_data(repositories), "<", "\\u003c");
  return fmt::format(fmt::runtime(embedded_files().at("page/page.html")),
                     fmt::arg("script_source", policy_source(script)),
                     fmt::arg("style_source", policy_source(style)),
                     fmt::arg("style", fmt::format("<style>{}</style>", style)),
                     fmt::arg("script", fmt::format("<script type=\"module\">{}</script>", script)),
                     fmt::arg("rows", rows_without_script(repositories)), fmt::arg("data", data));
}

}  // namespace flaky::render

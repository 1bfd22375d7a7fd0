#include <fmt/format.h>

#include <algorithm>

#include "source/finders/finder.hpp"
#include "source/runners/runner.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace testng {
namespace {

/// TestNG defines the interface but no implementation, so we add a small one to the test's class.
constexpr std::string_view kAnalyzer = R"(
{0}/** Retries a quarantined test. */
{0}public static class {1} implements org.testng.IRetryAnalyzer {{
{0}{0}private int retries;

{0}{0}@Override
{0}{0}public boolean retry(org.testng.ITestResult result) {{
{0}{0}{0}return retries++ < {2};
{0}{0}}}
{0}}}
)";
constexpr std::string_view kAnalyzerName = "FlakyRetry";

bool is_our_analyzer(const ClassOutline& outline) {
  return outline.titles.back() == kAnalyzerName &&
         outline.bases == std::vector<std::string>{"IRetryAnalyzer"};
}

/// Returns the name of the file's analyzer, adding one if there is none. A file has only one, which
/// is removed with its last marker.
std::string reach_analyzer(const Site& site, Proposal& proposal) {
  const Node outermost = site.entry.scopes.front();
  const auto existing = std::ranges::find_if(site.file.classes, is_our_analyzer);
  if (existing != site.file.classes.end()) {
    return outermost.span().holds(existing->syntax.span()) ? existing->titles.back()
                                                           : join(existing->titles, ".");
  }
  const std::string& text = site.file.text();
  const std::size_t brace = outermost.span().end - 1;
  if (!starts_line(text, brace)) throw Refusal{"its class's closing brace shares its line"};
  const std::string unit = indent_unit(text, {outermost.field("body").span().begin, brace}, "    ");
  proposal.support = kAnalyzerName;
  proposal.splices.push_back(insert_lines(
      text, line_start(text, brace), fmt::format(kAnalyzer, unit, kAnalyzerName, site.retries)));
  return proposal.support;
}

Proposal mark(const Site& site) {
  const Node annotation = java::annotation_named(site.entry.syntax, "Test");
  const Node of_class = java::annotation_named(site.entry.scopes.back(), "Test");
  if (contains(annotation.text(), "retryAnalyzer") || contains(of_class.text(), "retryAnalyzer")) {
    throw RetriedAlready{"it already has a retry analyzer"};
  }
  if (!annotation && of_class.field("arguments").first_child()) {
    throw Refusal{"an annotation of its own would hide the settings in its class's @Test"};
  }
  refuse_if_shared_in_java(site);
  Proposal proposal;
  const std::string setting = "retryAnalyzer = " + reach_analyzer(site, proposal) + ".class";
  const Node arguments = annotation.field("arguments");
  if (!annotation) {
    const std::size_t at = site.entry.span.begin;
    if (!starts_line(site.file.text(), at)) throw Refusal{"it shares its line with other code"};
    proposal.text = fmt::format("@{}({})", of_class.field("name").text(), setting);
    proposal.splices.push_back(insert_above(site.file.text(), at, proposal.text));
  } else if (!arguments) {
    proposal.text = "(" + setting + ")";
    proposal.splices.push_back(insertion(annotation.span().end, proposal.text));
  } else {
    const std::vector<Node> pairs = arguments.children();
    proposal.text = setting;
    proposal.splices.push_back(pairs.empty() ? insertion(arguments.span().begin + 1, setting)
                                             : insertion(pairs.back().span().end, ", " + setting));
  }
  return proposal;
}

std::vector<Splice> unmark_entry(const SourceFile& file, const Entry& entry, const Marker& marker) {
  const Node annotation = java::annotation_named(entry.syntax, "Test");
  const Node arguments = annotation.field("arguments");
  if (!arguments) return {};
  if (same_code(annotation.text(), marker.text)) return {erase(file.text(), annotation.span())};
  if (same_code(arguments.text(), marker.text)) return {{arguments.span(), ""}};
  const std::string_view ours = split(split(marker.text, '(').back(), ')').front();
  for (const Node pair : arguments.children()) {
    if (same_code(pair.text(), ours)) return {erase_item(arguments, pair)};
  }
  return {};
}

std::vector<Splice> drop_support(const SourceFile& file, const Marker& /*marker*/) {
  const auto analyzer = std::ranges::find_if(file.classes, is_our_analyzer);
  if (analyzer == file.classes.end()) return {};
  const std::string& text = file.text();
  Span span = analyzer->syntax.span();
  const std::string& name = analyzer->titles.back();
  if (contains_word(text.substr(0, span.begin), name) ||
      contains_word(text.substr(span.end), name)) {
    return {};
  }
  const std::vector<Node> members = analyzer->syntax.parent().all_children();
  const Node above = std::ranges::find(members, analyzer->syntax)[-1];
  if (above.is_comment() && contains(above.text(), "quarantined")) span.begin = above.span().begin;
  return {erase_lines(text, span, {.above = 1})};
}

}  // namespace
}  // namespace testng

const RunnerModule kTestngRunner{testng::mark, testng::unmark_entry, testng::drop_support};

}  // namespace flaky::source

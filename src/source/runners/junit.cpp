#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "source/finders/finder.hpp"
#include "source/runners/runner.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace junit {
namespace {

constexpr std::string_view kJupiterTest = "org.junit.jupiter.api.Test";
constexpr std::string_view kRetryingTest = "org.junitpioneer.jupiter.RetryingTest";

Paths build_files(const Site& site) {
  return site.project.files_above(site.file.path, {"pom.xml", "build.gradle", "build.gradle.kts"});
}

std::string without_between(std::string text, std::string_view open, std::string_view close) {
  for (auto at = text.find(open); at != std::string::npos; at = text.find(open, at)) {
    const std::size_t end = text.find(close, at);
    text.erase(at, end == std::string::npos ? end : end + close.size() - at);
  }
  return text;
}

/// Whether JUnit Pioneer is on the test's class path. A managed version, a Maven profile or a
/// Gradle parent's own dependency does not count.
bool has_pioneer(const Site& site) {
  const Paths paths = build_files(site);
  for (const std::string& path : paths) {
    std::string text = site.project.text(path);
    if (path.ends_with(".xml")) {
      text = without_between(std::move(text), "<!--", "-->");
      text = without_between(std::move(text), "<dependencyManagement>", "</dependencyManagement>");
      text = without_between(std::move(text), "<profiles>", "</profiles>");
      if (contains(text, ">junit-pioneer<")) return true;
    } else if (path == paths.front() || contains_any(text, {"subprojects", "allprojects"})) {
      const auto declares = [](std::string_view line) {
        return trim(line).starts_with("test") && !contains(line, "RuntimeOnly") &&
               contains(lowercase(line), "pioneer");
      };
      if (std::ranges::any_of(split(text, '\n'), declares)) return true;
    }
  }
  return contains(site.file.text(), "import org.junitpioneer.");
}

Node plain_test_annotation(const Site& site) {
  const Node method = site.entry.syntax;
  for (const Node annotation : java::annotations_of(method)) {
    if (contains_any(annotation.field("name").text(), {"Retry", "Flaky", "RepeatedIf"})) {
      throw RetriedAlready{"it already has a retry annotation"};
    }
  }
  const Node annotation = java::annotation_named(method, "Test");
  if (!annotation) throw Refusal{"JUnit Pioneer can retry only a plain @Test"};
  const std::string_view written = annotation.field("name").text();
  if (written == "Test" ? !java::imports(site.file, kJupiterTest) : written != kJupiterTest) {
    throw Refusal{"it is not a JUnit 5 test, and JUnit 4 has no marker that retries one test"};
  }
  return annotation;
}

/// Adds the import after the last non-static `org.` import that sorts before it.
void import_retrying_test(const SourceFile& file, Proposal& proposal) {
  const std::string& text = file.text();
  Node before;
  Node first;
  for (const Node node : file.tree.root().children()) {
    if (!node.is("import_declaration") || node.child_of_type("static")) continue;
    const std::string name = java::imported_by(node);
    if (!first) first = node;
    if (name.starts_with("org.") && name < kRetryingTest) before = node;
  }
  proposal.support = fmt::format("import {};\n", kRetryingTest);
  const std::size_t at =
      before ? next_line(text, before.span().end) : line_start(text, first.span().begin);
  proposal.splices.push_back(insert_lines(text, at, proposal.support));
}

Proposal mark(const Site& site) {
  const Node annotation = plain_test_annotation(site);
  if (!has_pioneer(site)) throw Refusal{"the marker needs JUnit Pioneer, which the project lacks"};
  refuse_if_shared_in_java(site);
  Proposal proposal{.displaced = std::string{annotation.text()}};
  const bool is_imported = java::imports(site.file, kRetryingTest);
  const bool needs_package = !is_imported && (annotation.field("name").text() != "Test" ||
                                              contains(site.file.text(), ".RetryingTest;"));
  if (!is_imported && !needs_package) import_retrying_test(site.file, proposal);
  const std::string_view name = needs_package ? kRetryingTest : "RetryingTest";
  // Gradle reports display names, which for an attempt would be a bare "[1]".
  const Paths builds = build_files(site);
  if (!builds.empty() && contains(file_name_of(builds.front()), "gradle")) {
    static const RE2 too_old{R"(pioneer:(0\.|1\.[0-5]\.|1\.6\.[01]\b))"};
    if (RE2::PartialMatch(site.project.text(builds.front()), too_old)) {
      throw Refusal{"under Gradle the marker needs JUnit Pioneer 1.6.2 or later"};
    }
    proposal.text =
        fmt::format(R"(@{}(maxAttempts = {}, name = "{{displayName}}"))", name, site.retries + 1);
  } else {
    // Numbered attempts with parameters would look like the cases of a parameterized test.
    if (contains(site.entry.syntax.field("parameters").text(), " ")) {
      throw Refusal{"JUnit Pioneer would change the id of a test that takes parameters"};
    }
    proposal.text = fmt::format("@{}({})", name, site.retries + 1);
    proposal.notes = {
        "Under JUnit Pioneer, Maven's reports number each attempt, as in `name()[1]`. "
        "flaky-detector reads them as the same test; other tools may not."};
  }
  proposal.splices.push_back({annotation.span(), proposal.text});
  return proposal;
}

std::vector<Splice> unmark_entry(const SourceFile& file, const Entry& entry, const Marker& marker) {
  const Node annotation = java::annotation_named(entry.syntax, "RetryingTest");
  if (!annotation || !same_code(annotation.text(), marker.text)) return {};
  // A formatter may have removed the unused import of `Test`.
  const bool is_reachable = java::imports(file, kJupiterTest) && !marker.displaced.empty();
  return {{annotation.span(), is_reachable ? marker.displaced : fmt::format("@{}", kJupiterTest)}};
}

std::vector<Splice> drop_support(const SourceFile& file, const Marker& /*marker*/) {
  if (contains_word(file.text(), "@RetryingTest")) return {};
  for (const Node node : file.tree.root().children()) {
    if (java::imported_by(node) == kRetryingTest) return {erase(file.text(), node.span())};
  }
  return {};
}

}  // namespace
}  // namespace junit

const RunnerModule kJunitRunner{junit::mark, junit::unmark_entry, junit::drop_support};

}  // namespace flaky::source

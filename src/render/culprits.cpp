#include "render/culprits.hpp"

#include <fmt/format.h>

#include "render/phrases.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

std::string summary_of(const Bisection& bisection) {
  if (bisection.is_found())
    return fmt::format("began to fail with {}", describe(bisection.candidates.front()));
  if (!bisection.problem.empty()) return "was not traced to a commit. " + bisection.problem;
  return bisection.candidates.front().or_earlier && bisection.candidates.front().probability >= 0.95
             ? "already fails on the oldest commit that was searched. Leave out --good, or fetch "
               "more history."
             : "was not traced to one commit. A longer --budget, or a --setup for commits that do "
               "not build, narrows it down.";
}

std::string summary_of(const Repair& repair) {
  if (!repair.is_proved()) return "has no proved patch. " + repair.problem;
  return fmt::format(
      "is fixed by this patch{}: it fails without it, and passed {} with it. The suite is no "
      "worse.",
      repair.by_model ? " from the model" : "", count_of(repair.check.count.runs, "run"));
}

json::value text_or_null(bool has_one, const std::string& text) {
  return has_one ? json::value(text) : json::value{};
}

}  // namespace

std::string describe(const Culprit& culprit) {
  return fmt::format("{}{} by {}: {}", culprit.commit.substr(0, 7),
                     culprit.or_earlier ? " or earlier," : "", culprit.author, culprit.subject);
}

json::object bisection_json(const Bisection& bisection, const Reproduction& reproduction) {
  const Culprit best = bisection.candidates.empty() ? Culprit{} : bisection.candidates.front();
  return {{"schema", 1},
          {"id", bisection.test},
          {"commit", text_or_null(bisection.is_found(), best.commit)},
          {"probability", best.probability},
          {"candidates", json_list(bisection.candidates,
                                   [](const Culprit& one) {
                                     return json::object{{"commit", one.commit},
                                                         {"author", one.author},
                                                         {"subject", one.subject},
                                                         {"probability", one.probability},
                                                         {"or_earlier", one.or_earlier}};
                                   })},
          {"runs", bisection.runs},
          {"condition", text_or_null(reproduction.confirmed, condition_of(reproduction))},
          {"summary", "It " + summary_of(bisection)}};
}

std::string console_bisection(const Bisection& bisection, const Reproduction& reproduction,
                              Ink ink) {
  const std::string summary = Ink::plain(summary_of(bisection));
  std::string out = fmt::format("{} {}\n", ink.bold(Ink::plain(bisection.test)),
                                bisection.is_found() ? ink.green(summary) : ink.yellow(summary));
  if (reproduction.confirmed) out += experiment_line("fails", condition_of(reproduction), ink);
  if (bisection.is_found())
    return out + experiment_line(
                     "how sure",
                     fmt::format("{}, after {} on earlier commits",
                                 percent(std::min(bisection.candidates.front().probability, 0.99)),
                                 count_of(bisection.runs, "run")),
                     ink);
  for (const Culprit& one :
       bisection.problem.empty() ? bisection.candidates : std::vector<Culprit>{})
    out += experiment_line(percent(one.probability), describe(one), ink);
  return out;
}

json::object repair_json(const Repair& repair) {
  return {
      {"schema", 1},
      {"id", repair.reproduction.test},
      {"fixed", repair.is_proved()},
      {"patch", text_or_null(repair.is_proved(), repair.patch)},
      {"state", state_json(repair.state)},
      {"runs", repair.runs},
      {"by_model", repair.by_model},
      {"condition", text_or_null(repair.reproduction.confirmed, condition_of(repair.reproduction))},
      {"summary", "It " + summary_of(repair)}};
}

std::string console_repair(const Repair& repair, bool is_applied, Ink ink) {
  const std::string summary = Ink::plain(summary_of(repair));
  std::string out = fmt::format("{} {}\n", ink.bold(Ink::plain(repair.reproduction.test)),
                                repair.is_proved() ? ink.green(summary) : ink.yellow(summary));
  if (repair.reproduction.confirmed)
    out += experiment_line("fails", condition_of(repair.reproduction), ink);
  out += experiment_line("left", describe(repair.state), ink);
  if (!repair.is_proved()) return out;
  out += "\n" + coloured_diff(repair.patch, ink) + "\n";
  return out +
         (is_applied ? "The patch is in your files.\n" : "Use --apply to apply this patch.\n");
}

}  // namespace flaky::render

#include "render/experiments.hpp"

#include <fmt/format.h>

#include <cmath>

#include "render/phrases.hpp"
#include "support/log.hpp"
#include "support/ranges.hpp"

namespace flaky::render {
namespace {

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 8;
  return names.size() > kMostNamed ? count_of(names.size(), "other test")
                                   : join(names, " and then ");
}

std::string placed(const std::vector<PlacedTest>& tests) {
  return some_of(transformed(tests, [](const PlacedTest& test) {
    const auto& [id, file, line] = test;
    return file.empty() || line == 0 ? id : fmt::format("{} ({}:{})", id, file, line);
  }));
}

/// The factor's kind and its detail, such as "time zone" and "TZ=UTC".
std::pair<std::string_view, std::string> words_for_factor(const Condition& condition) {
  const std::string& value = condition.value;
  switch (condition.factor) {
    case Factor::none: break;
    case Factor::hash_seed: return {"hash seed", "PYTHONHASHSEED=" + value};
    case Factor::random_seed: return {"random seed", "random numbers seeded with " + value};
    case Factor::runner_seed: return {"runner's seed", value};
    case Factor::time_zone: return {"time zone", "TZ=" + value};
    case Factor::locale: return {"locale", "LC_ALL=" + value};
    case Factor::terminal_width: return {"terminal width", "COLUMNS=" + value};
    case Factor::umask: return {"file permissions", "umask " + value};
    case Factor::twice: return {"order", "twice in one process"};
    case Factor::clock: return {"clock", replace_all(value, "T", " ")};
    case Factor::late_callbacks: return {"slowness", "callbacks that come up to 200 ms late"};
    case Factor::side_by_side: return {"concurrency", "copies of it side by side"};
    case Factor::workers: return {"parallel workers", "several at once"};
    case Factor::short_pauses: return {"slowness", "pauses of up to 50 ms"};
    case Factor::long_pauses: return {"slowness", "pauses of up to 500 ms"};
    case Factor::low_priority: return {"slowness", "low priority beside load"};
  }
  return {};
}

std::string_view words_for_company(const Condition& condition) {
  if (condition.company == Company::alone) return "alone";
  if (condition.company == Company::suite) return "in its suite";
  if (condition.company == Company::chosen) return "after some other tests";
  return "with its suite in another order";
}

/// The condition without its values or order, which vary between runs, for the list of what was
/// tried.
std::string kind_of(const Condition& condition) {
  const auto [kind, rest] = words_for_factor(condition);
  if (condition.factor == Factor::none) return std::string{words_for_company(condition)};
  if (condition.factor == Factor::workers) return "with parallel workers";
  if (condition.factor == Factor::twice) return rest;
  return condition.is_stress()
             ? "with " + rest
             : fmt::format("with another {}", replace_all(kind, "file permissions", "umask"));
}

std::string share(FailureCount count) {
  return fmt::format("{} of {}", with_commas(count.failures), count_of(count.runs, "run"));
}

std::string error_lines(std::string_view message, Ink ink) {
  return message.empty()
             ? ""
             : fmt::format("  {} {}\n", ink.faint("error    "), Ink::lines(message, 12));
}

/// The failure rate at which this many clean runs in a row have a 5% chance.
double rate_ruled_out(std::uint32_t clean_runs) { return 1 - std::pow(0.05, 1.0 / clean_runs); }

std::string what_was_tried(const SearchResult& result, Ink ink) {
  std::string out = result.out_of_time ? "\nTried, until the budget ended:\n" : "\nTried:\n";
  bool has_rates = false;
  for (const auto& [condition, runs] : result.tried) {
    out += fmt::format("  {:>9}  {}", count_of(runs, "run"), kind_of(condition));
    const bool tells = runs >= 5 && result.best.count.failures == 0 && result.other_errors.empty();
    if (tells)
      out += ink.faint(
          fmt::format("; so it fails under {} of such runs", percent(rate_ruled_out(runs))));
    has_rates = has_rates || tells;
    out += '\n';
  }
  for (const std::string& skipped : result.skipped) out += "Not tried: " + skipped + ".\n";
  if (has_rates) out += "Those rates hold with 95% confidence. ";
  return out +
         "A longer --budget rules out more. A flake that needs CI's network, machine or hour "
         "cannot show here.\n";
}

}  // namespace

std::string experiment_line(std::string_view label, std::string_view text, Ink ink) {
  return text.empty()
             ? ""
             : fmt::format("  {} {}\n", ink.faint(fmt::format("{:<9}", label)), Ink::plain(text));
}

std::string describe(const std::vector<LeftState>& state) {
  return join(
      transformed(state,
                  [](const LeftState& one) {
                    using enum LeftState::Kind;
                    const std::string what =
                        one.kind == working_folder ? "another working folder (cwd)"
                        : one.kind == seed
                            ? "the seed of `random`"
                            : fmt::format("the {} {}", one.is_folder ? "folder" : name_of(one.kind),
                                          in_backticks(one.name));
                    return one.place.empty() ? what : fmt::format("{}, from {}", what, one.place);
                  }),
      "; ");
}

json::array state_json(const std::vector<LeftState>& state) {
  return json_list(state, [](const LeftState& one) {
    return json::object{{"kind", name_of(one.kind)},
                        {"name", one.name},
                        {"place", one.place},
                        {"description", describe(std::vector{one})}};
  });
}

std::string describe(const Condition& condition) {
  const auto [kind, rest] = words_for_factor(condition);
  const std::string company = condition.company == Company::chosen
                                  ? "after " + some_of(condition.after)
                                  : std::string{words_for_company(condition)};
  if (condition.factor == Factor::twice) return "order: " + rest;
  if (condition.factor != Factor::none) return fmt::format("{}: {}, {}", kind, rest, company);
  const bool is_plain = condition.company == Company::alone || condition.company == Company::suite;
  return (is_plain ? "plain repeats, " : "order: ") + company;
}

std::string condition_of(const Reproduction& reproduction) {
  if (reproduction.by_import)
    return "order: after importing the file of " + placed(reproduction.polluters);
  if (!reproduction.polluters.empty()) return "order: after " + placed(reproduction.polluters);
  if (!reproduction.needs.empty())
    return "order: alone, since it needs " + placed(reproduction.needs) + " to run first";
  if (reproduction.course == Reproduction::Course::always)
    return "every time: it is broken, not flaky";
  if (reproduction.course == Reproduction::Course::ever_since) {
    return "leftovers: it passed at first and never again, so an earlier run leaves something "
           "behind, such as a file";
  }
  if (reproduction.confirmed) return describe(reproduction.condition);
  const auto [kind, rest] = words_for_factor(reproduction.condition);
  return fmt::format("not known yet: it failed {}{}, and `reproduce` may tell why",
                     words_for_company(reproduction.condition),
                     kind.empty() ? "" : " and " + kind_of(reproduction.condition));
}

std::string describe_counts(const Reproduction& reproduction) {
  const Condition& condition = reproduction.condition;
  const FailureCount& control = reproduction.control;
  if (!reproduction.confirmed)
    return fmt::format("It failed {} in all.", share(reproduction.count));
  const std::string_view otherwise = !reproduction.needs.empty()        ? "after that"
                                     : condition.has_seed()             ? "with any seed"
                                     : condition.factor != Factor::none ? "without that"
                                                                        : "alone";
  return fmt::format("It failed {} that way{}.", share(reproduction.count),
                     control.runs == 0 ? ""
                                       : fmt::format(", and {} of {} {}", control.failures,
                                                     control.runs, otherwise));
}

std::string describe(const FixCheck& check) {
  const FailureCount& count = check.count;
  if (count.failures > 0)
    return fmt::format("not fixed: it failed in run {}", with_commas(count.runs));
  if (check.is_proved()) {
    return fmt::format("fixed: 0 failures in {}, where {}", count_of(count.runs, "run"),
                       check.before.failures > 0
                           ? "it used to fail " + percent(check.before.rate())
                           : fmt::format("a rate of {} is assumed", percent(kAssumedFixRate)));
  }
  if (check.obstacle == FixCheck::Obstacle::not_run)
    return "not proved: it was skipped, failed as expected, or did not run";
  if (check.obstacle == FixCheck::Obstacle::unchanged)
    return fmt::format(
        "not proved: it passed {}, but the code has not changed since the failure was reproduced. "
        "Something "
        "else differs, such as a file that a run has left",
        count_of(count.runs, "run"));
  if (check.obstacle == FixCheck::Obstacle::never_failed)
    return fmt::format(
        "not proved: it passed {}, but it was not seen to fail here without the fix, so those runs "
        "may never have failed. Run `reproduce` on the code from before the fix",
        count_of(count.runs, "run"));
  if (check.obstacle == FixCheck::Obstacle::narrower_command)
    return "not proved: this command leaves out tests that ran when it was reproduced";
  return fmt::format("not proved: the budget allowed {} of the {} that it needs",
                     with_commas(count.runs), count_of(check.runs_needed, "clean run"));
}

std::string describe_method(const FixCheck& check) {
  const bool in_suite = check.condition == Condition{.company = Company::suite};
  const std::string rate = check.before.failures > 0
                               ? "It used to fail " + share(check.before)
                               : fmt::format("Its failure rate is not known, so {} is assumed",
                                             percent(kAssumedFixRate));
  return fmt::format(
      "{} {}, and that would show within {} 999 times in 1,000.",
      in_suite ? "It ran in its suite."
      : check.condition.has_seed()
          ? "It ran alone, with the seed that failed it and with others."
          : fmt::format("It ran as it used to fail ({}).", describe(check.condition)),
      rate, count_of(check.runs_needed, "run"));
}

json::object reproduction_json(const Reproduction& reproduction) {
  json::object places;
  for (const auto* tests : {&reproduction.polluters, &reproduction.needs}) {
    for (const auto& [id, file, line] : *tests) {
      if (!file.empty()) places[id] = {{"file", file}, {"line", line}};
    }
  }
  const std::string_view cause = cause_shown_by(reproduction);
  const FailureCount& control = reproduction.control;
  return {{"id", reproduction.test},
          {"reproduced", reproduction.confirmed},
          {"condition", condition_of(reproduction)},
          {"cause", cause.empty() ? json::value{} : json::value(cause)},
          {"polluters", json_list(reproduction.polluters, &PlacedTest::id)},
          {"needs", json_list(reproduction.needs, &PlacedTest::id)},
          {"places", std::move(places)},
          {"state", state_json(reproduction.state)},
          {"failures", reproduction.count.failures},
          {"runs", reproduction.count.runs},
          {"control", {{"failures", control.failures}, {"runs", control.runs}}},
          {"message", reproduction.message},
          {"command", reproduction.confirmed ? json::value(reproduction.command) : json::value{}}};
}

json::object search_json(const SearchResult& result) {
  json::object out = reproduction_json(result.best);
  out["schema"] = 1;
  out["other_errors"] = json_list(result.other_errors, reproduction_json);
  json::array tried;
  std::uint32_t all = 0;
  for (const auto& [condition, runs] : result.tried) {
    tried.push_back(json::object{{"condition", kind_of(condition)}, {"runs", runs}});
    if (result.best.count.failures == 0)
      tried.back().as_object()["rate_ruled_out"] = rate_ruled_out(runs);
    all += runs;
  }
  out["tried"] = std::move(tried);
  out["not_tried"] = json::value_from(result.skipped);
  if (result.best.confirmed) return out;
  out["runs"] = all;
  out["condition"] = nullptr;
  return out;
}

json::object fix_check_json(const FixCheck& check) {
  return {{"id", check.test},
          {"verified", check.is_proved()},
          {"failures", check.count.failures},
          {"runs", check.count.runs},
          {"runs_needed", check.runs_needed},
          {"old_rate", check.before.failures > 0 ? check.before.rate() : kAssumedFixRate},
          {"rate_assumed", check.before.failures == 0},
          {"condition", describe(check.condition)},
          {"summary", describe(check) + ". " + describe_method(check)},
          {"message", check.message}};
}

std::string coloured_diff(std::string_view diff, Ink ink) {
  std::string out;
  const std::string clean = log::inert(clean_text(diff));
  for (const std::string_view line : split(trim(clean), '\n')) {
    const bool added = line.starts_with('+');
    out += "    " + (added                   ? ink.green(line)
                     : line.starts_with('-') ? ink.red(line)
                                             : std::string{line});
    out += '\n';
  }
  return out;
}

std::string console_reproduction(const Reproduction& reproduction, Ink ink) {
  return ink.bold(Ink::plain(reproduction.test)) + "\n" +
         experiment_line("fails", condition_of(reproduction), ink) +
         experiment_line("how often", describe_counts(reproduction), ink) +
         experiment_line("left", describe(reproduction.state), ink) +
         error_lines(reproduction.message, ink) +
         experiment_line("command", reproduction.command, ink);
}

std::string console_search(const SearchResult& result, std::string_view advice, Ink ink) {
  const Reproduction& best = result.best;
  std::string out = best.confirmed
                        ? ink.green("Reproduced: ") + console_reproduction(best, ink) +
                              experiment_line("fix", advice, ink)
                        : ink.yellow("Not reproduced: ") + ink.bold(Ink::plain(best.test)) + "\n";
  if (!best.confirmed && best.count.failures > 0)
    out += experiment_line("seen", condition_of(best) + ": " + truncate(best.message, 200), ink);
  for (const Reproduction& other : result.other_errors) {
    out += fmt::format("\nIt also failed with another error than the recorded one, in {}:\n{}{}",
                       count_of(other.count.failures, "run"),
                       experiment_line("fails", describe(other.condition), ink),
                       error_lines(other.message, ink));
  }
  return best.confirmed ? out : out + what_was_tried(result, ink);
}

std::string console_findings(std::string_view heading, const std::vector<Reproduction>& findings,
                             Ink ink) {
  constexpr std::size_t kMostShown = 100;
  if (findings.empty()) return {};
  std::string out = "\n" + ink.yellow(fmt::format("{} ({}):", heading, findings.size())) + "\n";
  for (std::size_t at = 0; at < std::min(findings.size(), kMostShown); ++at)
    out += "\n" + console_reproduction(findings[at], ink);
  if (findings.size() > kMostShown) out += "\n… and more; --format json lists them all.\n";
  return out;
}

std::string console_fix_check(const FixCheck& check, Ink ink) {
  const std::string verdict = describe(check) + ".";
  return fmt::format("{} is {}\n", ink.bold(Ink::plain(check.test)),
                     check.is_proved() ? ink.green(verdict) : ink.red(verdict)) +
         error_lines(check.message, ink) +
         experiment_line("method",
                         check.obstacle != FixCheck::Obstacle::none ? "" : describe_method(check),
                         ink);
}

}  // namespace flaky::render

#include "render/totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/sections.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

using Cells = std::vector<std::string>;

std::string per_run_words(const FlakeCount& count) {
  return count.per_run() >= 10 ? whole(count.per_run()) : fmt::format("{:.2g}", count.per_run());
}

Cells headings(std::string first) {
  return {std::move(first), "Flaky", "Broken",      "Red runs",    "PRs blocked", "Minutes lost",
          "Minutes saved",  "Fixed", "Days to fix", "Quarantined", "Oldest",      "Trend"};
}

/// The row's cells except the name, which each format escapes in its own way.
Cells figures_of(const Totals& row) {
  const auto days = [](const std::optional<double>& some, std::string_view unit) {
    return some ? whole(std::floor(*some)).append(unit) : "-";
  };
  return {
      with_commas(row.flaky),
      with_commas(row.broken),
      with_commas(row.cost.red_runs),
      with_commas(row.cost.pull_requests),
      whole(row.cost.rerun_minutes),
      whole(row.saved.rerun_minutes),
      with_commas(row.fixed),
      days(row.median_days_to_fix, ""),
      with_commas(row.quarantined),
      days(row.oldest_quarantine_days, " d"),
      row.direction.way == Direction::Way::unknown ? "-" : std::string{name_of(row.direction.way)}};
}

struct Table {
  std::string heading;
  std::string_view nameless;
  const std::vector<Totals>& rows;
};

std::vector<Table> tables_of(const Overview& overview) {
  std::vector<Table> tables;
  if (overview.has_owners()) tables.push_back({"Owner", "(no owner)", overview.owners});
  if (overview.repositories.size() > 1)
    tables.push_back({"Repository", "(unnamed)", overview.repositories});
  return tables;
}

std::string totals_title(const Overview& overview) {
  return overview.dated ? "Totals, " + describe_period(overview.start, overview.end) : "Totals";
}

std::vector<std::string> totals_sentences(const Overview& overview) {
  const Totals& all = overview.all;
  std::vector<std::string> lines = describe_costs(all);
  lines.insert(lines.begin(), describe_tests(all));
  if (all.fixed > 0) {
    lines.push_back(fmt::format(
        "{} fixed{}.", count_of(all.fixed, "test"),
        all.median_days_to_fix ? ", typically in " + days_words(*all.median_days_to_fix) : ""));
  }
  if (all.direction.way != Direction::Way::unknown) lines.push_back(describe(all.direction));
  return lines;
}

std::string console_table(const Table& table, Ink ink) {
  std::vector<Cells> rows{headings(table.heading)};
  for (const Totals& row : table.rows) {
    Cells& cells = rows.emplace_back(figures_of(row));
    cells.insert(cells.begin(), row.name.empty() ? std::string{table.nameless}
                                                 : Ink::plain(truncate(row.name, 60)));
  }
  std::vector<std::size_t> widths(rows.front().size());
  for (const Cells& cells : rows) {
    for (std::size_t at = 0; at < cells.size(); ++at)
      widths[at] = std::max(widths[at], cells[at].size());
  }
  std::string out = "\n";
  for (const Cells& cells : rows) {
    std::string line = fmt::format("  {:<{}}", cells[0], widths[0]);
    for (std::size_t at = 1; at < cells.size(); ++at)
      line += fmt::format("  {:>{}}", cells[at], widths[at]);
    out += (&cells == rows.data() ? ink.faint(line) : line) + "\n";
  }
  return out;
}

std::string markdown_table(const Table& table, std::size_t max_bytes) {
  Cells heads = headings(table.heading);
  for (std::size_t at = 1; at + 1 < heads.size(); ++at) heads[at] += ':';
  const auto row = [&](const Totals& totals) {
    const std::string& name = totals.name;
    Cells cells = figures_of(totals);
    cells.insert(cells.begin(),
                 name.empty() ? std::string{table.nameless} : markdown::code(name, 100));
    return markdown::table_row(cells);
  };
  return markdown::table_head(heads) + sections::as_many_as_fit(table.rows, max_bytes, row) + "\n";
}

json::value tenths(const std::optional<double>& amount) {
  if (!amount) return nullptr;
  return std::round(*amount * 10) / 10;
}

}  // namespace

std::string describe(const Direction& direction) {
  if (direction.way == Direction::Way::unknown)
    return "There are too few runs to show a direction.";
  const auto& [way, before, after, turn] = direction;
  const auto dates = [](const Stretch& stretch) {
    return stretch.first_day == stretch.last_day
               ? "on " + format_date(stretch.first_day)
               : "from " + describe_period(stretch.first_day, stretch.last_day);
  };
  if (before.count.flakes + after.count.flakes == 0)
    return fmt::format("No flakes {}, nor {}.", dates(before), dates(after));
  return fmt::format("{}: {} flakes a run {}, then {} {}.",
                     way == Direction::Way::steady   ? "No clear change"
                     : way == Direction::Way::rising ? "Flakiness rose"
                                                     : "Flakiness fell",
                     per_run_words(before.count), dates(before), per_run_words(after.count),
                     dates(after));
}

std::string describe_tests(const Totals& totals) {
  std::string words = count_of(totals.flaky, "flaky test");
  if (totals.broken > 0) words += fmt::format(", {} broken", with_commas(totals.broken));
  if (totals.quarantined > 0)
    words += fmt::format(", {} in quarantine", with_commas(totals.quarantined));
  if (totals.oldest_quarantine_days)
    words += fmt::format(" (the oldest for {})", days_words(*totals.oldest_quarantine_days));
  return words + ".";
}

std::vector<std::string> describe_costs(const Totals& totals) {
  std::vector<std::string> all{totals.cost.red_runs == 0
                                   ? "No flake turned a run red."
                                   : fmt::format("Flakes cost {}.", describe(totals.cost))};
  const Cost& saved = totals.saved;
  if (saved.red_runs == 0) return all;
  all.push_back(fmt::format(
      "The gate kept {} green{}{}.", count_of(saved.red_runs, "run"),
      saved.pull_requests > 0 ? ", in " + count_of(saved.pull_requests, "pull request") : "",
      saved.rerun_minutes >= 0.5
          ? fmt::format(", which saved about {} min of re-runs", whole(saved.rerun_minutes))
          : ""));
  return all;
}

std::string describe_period(Timestamp start, Timestamp end) {
  return fmt::format("{} to {}", format_date(start), format_date(end));
}

std::string console_overview(const Overview& overview, Ink ink) {
  std::string out = ink.bold(totals_title(overview) + ":") + "\n\n";
  for (const std::string& line : totals_sentences(overview)) out += "  " + line + "\n";
  for (const auto& table : tables_of(overview)) out += console_table(table, ink);
  return out;
}

std::string markdown_overview(const Overview& overview, std::size_t max_bytes) {
  std::string out =
      fmt::format("**{}:** {}\n\n", totals_title(overview), join(totals_sentences(overview), " "));
  for (const auto& table : tables_of(overview)) out += markdown_table(table, max_bytes / 2);
  return out;
}

json::object direction_json(const Direction& direction) {
  const auto side = [](const Stretch& stretch) {
    const auto date = [&](Timestamp day) {
      return stretch.count.runs > 0 ? json::value(format_date(day)) : json::value();
    };
    return json::object{{"runs", stretch.count.runs},
                        {"flakes", stretch.count.flakes},
                        {"from", date(stretch.first_day)},
                        {"to", date(stretch.last_day)}};
  };
  return {{"way", name_of(direction.way)},
          {"turn", direction.turn ? json::value(format_date(*direction.turn)) : json::value()},
          {"before", side(direction.before)},
          {"after", side(direction.after)}};
}

json::object totals_json(const Totals& totals) {
  const auto cost = [](const Cost& some) {
    return json::object{{"red_runs", some.red_runs},
                        {"pull_requests", some.pull_requests},
                        {"rerun_minutes", tenths(some.rerun_minutes)}};
  };
  return {{"flaky", totals.flaky},
          {"broken", totals.broken},
          {"quarantined", totals.quarantined},
          {"fixed", totals.fixed},
          {"cost", cost(totals.cost)},
          {"saved", cost(totals.saved)},
          {"median_days_to_fix", tenths(totals.median_days_to_fix)},
          {"oldest_quarantine_days", tenths(totals.oldest_quarantine_days)},
          {"direction", direction_json(totals.direction)}};
}

json::object overview_json(const Overview& overview) {
  json::object all{{"period", nullptr}, {"totals", totals_json(overview.all)}};
  if (overview.dated)
    all["period"] = {{"start", format_timestamp(overview.start)},
                     {"end", format_timestamp(overview.end)}};
  const auto add_rows = [&](const char* list, const char* key, const std::vector<Totals>& rows) {
    json::array& array = all[list].emplace_array();
    for (const Totals& row : rows) {
      json::object named{{key, clean_line(row.name)}};
      for (const auto& figure : totals_json(row)) named.insert(figure);
      array.push_back(std::move(named));
    }
  };
  add_rows("owners", "owner", overview.owners);
  add_rows("repositories", "repository", overview.repositories);
  json::array& trend = all["trend"].emplace_array();
  for (const auto& [day, count] : overview.all.trend) {
    trend.push_back(json::object{{"date", format_date(day)},
                                 {"runs", count.runs},
                                 {"flaky_runs", count.flaky_runs},
                                 {"flakes", count.flakes}});
  }
  return all;
}

}  // namespace flaky::render

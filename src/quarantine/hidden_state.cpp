#include "quarantine/hidden_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <cstdint>
#include <vector>

#include "support/checksum.hpp"
#include "support/json_record.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::quarantine {
namespace {

constexpr std::string_view kHiddenStart = "<!-- flaky-detector:quarantine ";
constexpr std::string_view kHiddenEnd = " -->";

/// The hidden state's JSON. We write it above any user's text, so the first match is ours.
std::optional<std::string_view> hidden_text(std::string_view body) {
  const auto start = body.find(kHiddenStart);
  if (start == std::string_view::npos || contains(body.substr(0, start), "`")) return std::nullopt;
  body.remove_prefix(start + kHiddenStart.size());
  const auto end = body.find(kHiddenEnd);
  return end == std::string_view::npos ? std::nullopt : std::optional{body.substr(0, end)};
}

struct StoredState {
  static void fields(auto& field, HiddenState& hidden) {
    field.optional("proposed", hidden.proposed);
    field.optional("taken_out", hidden.taken_out);
    field.optional("mentioned", hidden.mentioned);
    field.optional("reviewers", hidden.reviewers);
    field.optional("labels", hidden.labels);
    field.optional("tests", hidden.tests);
    field.optional("closed_by_us", hidden.closed_by_us);
  }

  /// Entry states are grouped by time, since many share one.
  using ByTime = std::map<std::string, std::vector<std::string>>;
  static json::value write(const std::map<std::string, Timestamp>& times) {
    ByTime by_time;
    for (const auto& [entry, time] : times) by_time[format_timestamp(time)].push_back(entry);
    return json::value_from(by_time);
  }
  static bool read(const json::value& value, std::map<std::string, Timestamp>& times) {
    for (const auto& [time, entry_states] : from_json<StoredState, ByTime>(value)) {
      for (const std::string& entry : entry_states)
        times[entry] = parse_timestamp(time).value_or(Timestamp{});
    }
    return true;
  }
};

}  // namespace

std::string short_digest(std::string_view text) {
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~std::uint64_t{0}, ~std::uint64_t{0}, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:010x}", crc.checksum() >> 24);
}

std::string entry_state(const List& list, std::string_view id) {
  const auto when = [](std::optional<Timestamp> time) {
    return time ? format_timestamp(*time) : "";
  };
  std::vector<std::string> parts{std::string{id}};
  if (const Entry* entry = list.find(id)) {
    parts.insert(parts.end(),
                 {std::string{name_of(entry->state)}, when(entry->date), when(entry->state_date),
                  std::to_string(entry->failed_trials), join(entry->variants, "\n")});
  } else if (const auto release = list.released.find(id); release != list.released.end()) {
    parts.push_back(when(release->second.date));
  }
  return short_digest(join(parts, "\n"));
}

std::optional<HiddenState> read_hidden_state(std::string_view body) {
  const json::value stored = json_or_null(hidden_text(body).value_or(""));
  if (!stored.is_object()) return std::nullopt;
  return from_json<StoredState, HiddenState>(stored);
}

std::string with_hidden_state(std::string_view body, const HiddenState& hidden) {
  if (const auto old = hidden_text(body); old && body.starts_with(kHiddenStart)) {
    body.remove_prefix(kHiddenStart.size() + old->size() + kHiddenEnd.size());
  }
  // Escape `>` and `@`, so that no label ends the HTML comment and no name becomes a mention.
  const std::string stored = replace_all(
      replace_all(json::serialize(to_json<StoredState>(hidden)), ">", "\\u003e"), "@", "\\u0040");
  return fmt::format("{}{}{}\n{}\n", kHiddenStart, stored, kHiddenEnd, trim(body));
}

void PastProposals::add(const HiddenState& hidden, std::optional<Timestamp> ended,
                        bool was_merged) {
  const auto note = [](auto& times, const std::string& entry, Timestamp time) {
    times[entry] = std::max(times[entry], time);
  };
  for (const auto& [entry, time] : hidden.taken_out) note(turned_down, entry, time);
  if (!ended) return;
  for (const auto& [from, to] : hidden.proposed) {
    // A test that still has its old entry state after a merge was removed from the pull request, or
    // reverted since.
    note(turned_down, from, *ended);
    if (was_merged) note(merged, to, *ended);
  }
}

}  // namespace flaky::quarantine

#include "quarantine/hidden_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <cstdint>
#include <vector>

#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::quarantine {
namespace {

constexpr std::string_view kHiddenStart = "<!-- flaky-detector:quarantine ";
constexpr std::string_view kHiddenEnd = " -->";

/// The hidden state's JSON. It stands above all users' text, so the first one is ours.
std::optional<std::string_view> hidden_text(std::string_view body) {
  const auto start = body.find(kHiddenStart);
  if (start == std::string_view::npos || contains(body.substr(0, start), "`")) return std::nullopt;
  body.remove_prefix(start + kHiddenStart.size());
  const auto end = body.find(kHiddenEnd);
  return end == std::string_view::npos ? std::nullopt : std::optional{body.substr(0, end)};
}

std::set<std::string> text_set(const json::value& value, std::string_view key) {
  std::set<std::string> texts;
  for (const json::value& item : json_array(value, key)) texts.insert(json_text(item, ""));
  return texts;
}

json::object hidden_json(const HiddenState& hidden) {
  json::object out;
  for (const auto& [from, to] : hidden.proposed) {
    if (!out.contains("proposed")) out["proposed"].emplace_object();
    out["proposed"].as_object()[from] = to;
  }
  std::map<std::string, std::vector<std::string>> by_time;
  for (const auto& [standing, time] : hidden.taken_out)
    by_time[format_timestamp(time)].push_back(standing);
  if (!by_time.empty()) out["taken_out"] = json::value_from(by_time);
  const auto add = [&](std::string_view key, const std::set<std::string>& texts) {
    if (!texts.empty()) out[key] = json::value_from(texts);
  };
  add("mentioned", hidden.mentioned);
  add("reviewers", hidden.reviewers);
  add("labels", hidden.labels);
  add("tests", hidden.tests);
  if (hidden.closed_by_us) out["closed_by_us"] = true;
  return out;
}

}  // namespace

std::string short_digest(std::string_view text) {
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~std::uint64_t{0}, ~std::uint64_t{0}, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:010x}", crc.checksum() >> 24);
}

std::string standing_of(const List& list, std::string_view id) {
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
  boost::system::error_code damaged;
  const json::value stored = json::parse(hidden_text(body).value_or(""), damaged);
  if (damaged || !stored.is_object()) return std::nullopt;
  HiddenState hidden{.mentioned = text_set(stored, "mentioned"),
                     .reviewers = text_set(stored, "reviewers"),
                     .labels = text_set(stored, "labels"),
                     .tests = text_set(stored, "tests"),
                     .closed_by_us = json_flag(stored, "closed_by_us")};
  if (const auto* proposed = json_at(stored, "proposed").if_object()) {
    for (const auto& change : *proposed)
      hidden.proposed[change.key()] = json_text(change.value(), "");
  }
  if (const auto* taken_out = json_at(stored, "taken_out").if_object()) {
    for (const auto& batch : *taken_out) {
      const Timestamp time = parse_timestamp(batch.key()).value_or(Timestamp{});
      for (const std::string& standing : text_set(batch.value(), ""))
        hidden.taken_out[standing] = time;
    }
  }
  return hidden;
}

std::string with_hidden_state(std::string_view body, const HiddenState& hidden) {
  if (const auto old = hidden_text(body); old && body.starts_with(kHiddenStart)) {
    body.remove_prefix(kHiddenStart.size() + old->size() + kHiddenEnd.size());
  }
  // Inside JSON strings, so that no label ends the comment and no name reads as a mention.
  const std::string stored = replace_all(
      replace_all(json::serialize(hidden_json(hidden)), ">", "\\u003e"), "@", "\\u0040");
  return fmt::format("{}{}{}\n{}\n", kHiddenStart, stored, kHiddenEnd, trim(body));
}

void PastProposals::add(const HiddenState& hidden, std::optional<Timestamp> ended,
                        bool was_merged) {
  const auto note = [](auto& times, const std::string& standing, Timestamp time) {
    times[standing] = std::max(times[standing], time);
  };
  for (const auto& [standing, time] : hidden.taken_out) note(turned_down, standing, time);
  if (!ended) return;
  for (const auto& [from, to] : hidden.proposed) {
    // A test that still has its old standing after a merge was taken out, before or since.
    note(turned_down, from, *ended);
    if (was_merged) note(merged, to, *ended);
  }
}

}  // namespace flaky::quarantine

#include "quarantine/source_facts.hpp"

#include <algorithm>

#include "quarantine/hidden_state.hpp"

namespace flaky::quarantine {
namespace {

constexpr std::string_view kSourceKey = "source";

}  // namespace

std::optional<source::Marker> marker_of(const Entry& entry) {
  return source::marker_from_json(entry.marker);
}

std::vector<source::Marker> markers_of(const List& list) {
  std::vector<source::Marker> markers;
  for (const auto& [id, entry] : list.tests) {
    if (const auto marker = marker_of(entry)) markers.push_back(*marker);
  }
  return markers;
}

void record_marker(Entry& entry, const source::Marker& marker,
                   const std::optional<std::string>& essence) {
  entry.state = State::marked;
  entry.marker = source::to_json(marker).as_object();
  if (essence) entry.marker[kSourceKey] = short_digest(*essence);
}

SourceFacts::SourceFacts(source::SourceTree& tree, const std::string& tests_root, const List& list)
    : held_{markers_of(list)}, reader_{tree, {.tests_root = tests_root}, held_} {}

Cover SourceFacts::cover(const Test& test, const Entry& entry) {
  if (const auto own = marker_of(entry); own && reader_.is_present(*own)) return {.marker = own};
  const source::Placement tried = reader_.preview(test);
  const bool shared = tried.marker && std::ranges::find(held_, *tried.marker) != held_.end() &&
                      reader_.is_present(*tried.marker);
  return {.marker = shared ? tried.marker : std::nullopt, .foreign = tried.retries_already};
}

std::string SourceFacts::file_to_mark(const Test& test) {
  const auto marker = reader_.preview(test).marker;
  return marker ? marker->file : "";
}

bool SourceFacts::source_changed(const Test& test, const Entry& entry) {
  const std::string was = json_text(entry.marker, kSourceKey);
  const auto now = reader_.essence(test, marker_of(entry));
  return !was.empty() && now && short_digest(*now) != was;
}

}  // namespace flaky::quarantine

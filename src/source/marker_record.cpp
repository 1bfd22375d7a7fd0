#include "source/marker.hpp"

namespace flaky::source {

json::value to_json(const Marker& marker) {
  json::object record{{"runner", name_of(marker.runner)},
                      {"file", marker.file},
                      {"target", json::array(marker.target.begin(), marker.target.end())},
                      {"text", marker.text}};
  if (!marker.support.empty()) record["support"] = marker.support;
  if (!marker.displaced.empty()) record["displaced"] = marker.displaced;
  return record;
}

std::optional<Marker> marker_from_json(const json::value& value) {
  Marker marker{.runner = runner_named(json_text(value, "runner")),
                .file = json_text(value, "file"),
                .text = json_text(value, "text"),
                .support = json_text(value, "support"),
                .displaced = json_text(value, "displaced")};
  for (const json::value& title : json_array(value, "target")) {
    if (!title.is_string()) return std::nullopt;
    marker.target.emplace_back(title.get_string());
  }
  if (marker.runner == Runner::unknown || marker.file.empty() || marker.target.empty() ||
      marker.text.empty()) {
    return std::nullopt;
  }
  return marker;
}

}  // namespace flaky::source

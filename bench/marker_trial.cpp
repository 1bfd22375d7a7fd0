// Marks every test in a working tree, or takes those markers off again. bench/marker_trial.py
// runs it and checks the tree in between.

#include <algorithm>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "source/local_tree.hpp"
#include "source/marker.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace {

namespace json = flaky::json;
namespace source = flaky::source;

json::object result_of(const source::Definition& test, const source::Placement& placement) {
  return {{"id", test.as_test().id},
          {"file", flaky::clean_line(test.path)},
          {"line", test.line},
          {"runner", flaky::name_of(test.runner)},
          {"generated", test.generated_title},
          {"refusal", placement.refusal},
          {"marker", placement.marker ? source::to_json(*placement.marker) : json::value{}}};
}

json::array mark_all(source::LocalTree& tree, std::string_view folder) {
  source::Locator locator{tree};
  source::MarkerEditor editor{tree, {}};
  json::array results;
  for (const std::string& path : locator.test_files()) {
    if (!path.starts_with(folder)) continue;
    for (const source::Definition& test : locator.tests_in(path)) {
      results.emplace_back(result_of(test, editor.place(test.as_test())));
    }
  }
  tree.apply(editor.edits());
  return results;
}

/// Gives the markers that would not come off.
json::array unmark_all(source::LocalTree& tree, const json::value& results) {
  std::vector<source::Marker> markers;
  for (const json::value& result : results.as_array()) {
    if (auto marker = source::marker_from_json(flaky::json_at(result, "marker"))) {
      markers.push_back(*marker);
    }
  }
  source::MarkerEditor editor{tree, {}, markers};
  std::shuffle(markers.begin(), markers.end(), std::mt19937{1});
  json::array left;
  for (const source::Marker& marker : markers) {
    const source::Removal removal = editor.remove(marker);
    if (removal == source::Removal::absent || removal == source::Removal::stuck) {
      left.push_back(source::to_json(marker));
    }
  }
  tree.apply(editor.edits());
  return left;
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments{values + 1, values + count};
  if (arguments.size() != 3 || (arguments[0] != "mark" && arguments[0] != "unmark")) {
    std::cerr << "Usage: marker-trial mark ROOT PATH_PREFIX > RESULTS\n"
                 "       marker-trial unmark ROOT RESULTS\n";
    return 2;
  }
  source::LocalTree tree{arguments[1]};
  const std::string& last = arguments[2];
  std::cout << flaky::pretty_json(
      arguments[0] == "mark" ? mark_all(tree, last)
                             : unmark_all(tree, flaky::parse_json(flaky::read_file(last), last)));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

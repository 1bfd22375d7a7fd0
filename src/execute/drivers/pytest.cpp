#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "execute/drivers.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::execute {
namespace {

/// A plugin, data/flaky_detector_plugin.py, selects and orders the tests. So the user's arguments
/// stay as they are, and no name is ever on a command line.
class PytestDriver : public Driver {
 public:
  using Driver::Driver;

  Invocation invoke(const Request& request, const Path& folder) override {
    write_helper("flaky_detector_plugin.py", folder);
    write_file(folder / "request.json", json::serialize(plan(request)));
    const Environment& environment = setting().environment;
    const std::string path = environment.get("PYTHONPATH");
    Invocation invocation{
        .command = command().with(command().arguments),
        .variables = {{"PYTHONPATH", (path.empty() ? "" : path + ":") + folder.string()}}};
    // As in `PYTHONPATH=src pytest`, which would otherwise hide the plugin.
    for (std::string& word : std::span{invocation.command}.first(command().prefix.size()))
      word = replace_all(word, "PYTHONPATH=", "PYTHONPATH=" + folder.string() + ":");
    if (command().launcher.empty()) {  // Some script of the user's starts pytest.
      invocation.variables["PYTEST_ADDOPTS"] =
          environment.get("PYTEST_ADDOPTS") + " -p flaky_detector_plugin";
    } else {
      invocation.command.insert(invocation.command.begin() + std::ssize(command().prefix),
                                {"-p", "flaky_detector_plugin"});
    }
    if (request.kind == Request::Kind::selected || request.kind == Request::Kind::shuffled)
      invocation.variables["COVERAGE_FILE"] = (folder / "coverage").string();
    if (request.kind == Request::Kind::shuffled && environment.get("PYTHONHASHSEED").empty())
      invocation.variables["PYTHONHASHSEED"] = std::to_string(request.seed);
    return invocation;
  }

  void inspect(const Request& request, const Path& folder, Round& round) override {
    std::map<std::pair<std::string, std::string>, std::pair<std::string, std::string>> places;
    for (const Path& report : reports(folder)) {
      const Path file = folder / replace_all(report.stem().string() + ".json", "report", "session");
      const json::value session = parse_json(read_file(file), file.string());
      for (const json::value& test : json_array(session, "tests")) {
        places[{json_text(test, "classname"), json_text(test, "name")}] = {
            json_text(test, "nodeid"), json_text(test, "worker")};
      }
      round.unfinished = round.unfinished || json_flag(session, "unfinished");
      find_faults(session, round);
    }
    for (TestResult& result : round.results) {
      std::tie(result.selector, result.process) = places[{result.name.classname, result.name.name}];
      result.name.file = result.selector.substr(0, result.selector.find("::"));
      if (request.kind == Request::Kind::first) first_order_.push_back(entry(result));
    }
  }

  [[nodiscard]] bool can_select() const override { return !command().launcher.empty(); }

 private:
  static json::value entry(const TestResult& test) {
    return json::array{test.selector, test.process};
  }

  [[nodiscard]] json::object plan(const Request& request) const {
    if (request.kind == Request::Kind::first) return {};
    if (request.kind == Request::Kind::whole) return {{"order", first_order_}};
    json::array tests;
    for (const TestResult* test : request.tests) tests.push_back(entry(*test));
    json::object plan{{"order", std::move(tests)}, {"only", true}, {"context", request.in_context}};
    if (request.kind == Request::Kind::shuffled) plan["seed"] = request.seed;
    return plan;
  }

  static void find_faults(const json::value& session, Round& round) {
    using enum objection::RoundFault::Kind;
    if (const std::string file = json_text(session, "collection_error"); !file.empty())
      round.fail(build_error, file);
    if (const std::string test = json_text(session, "crash"); !test.empty())
      round.fail(crash, "a worker died in " + test);
    if (const std::string error = json_text(session, "error"); !error.empty())
      round.fail(outside_error, error);
    // 1 is for failed tests, and 2 for stopping xdist's workers at the first one.
    const bool exited = round.end.how == ProgramEnd::How::exited;
    if (exited && round.end.code > (json_flag(session, "unfinished") ? 2 : 1))
      round.fail(unexplained_exit, std::to_string(round.end.code));
  }

  json::array first_order_;
};

}  // namespace

DriverKind pytest_driver() {
  return {"pytest", R"(py\.?test(-3)?)", make_driver<PytestDriver>, true};
}

}  // namespace flaky::execute

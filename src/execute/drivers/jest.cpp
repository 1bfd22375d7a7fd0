#include <algorithm>

#include "execute/drivers.hpp"
#include "execute/drivers/node.hpp"

namespace flaky::execute {
namespace {

/// A flag for a report would replace the reporters in Jest's configuration, or write nothing under
/// `--bail`. So data/jest_helper.cjs is loaded before Jest, and adds to the configuration.
class JestDriver : public NodeDriver {
 public:
  using NodeDriver::NodeDriver;

 private:
  Invocation load_helper(const Request& /*request*/, const Path& folder) override {
    const Path helper = write_helper("jest_helper.cjs", folder);
    Words flags;
    if (!command().launcher.empty() && !has_flag(command().all_arguments(), {"--resolver"}))
      flags.push_back("--resolver=" + write_helper("jest_restart.cjs", folder).string());
    return {.command = with_flags(flags), .variables = {{"NODE_OPTIONS", preloading(helper)}}};
  }
};

std::unique_ptr<Driver> make_jest_driver(DriverSetting setting) {
  const Words& launcher = setting.command.launcher;
  const Words arguments = setting.command.all_arguments();
  const bool has_subcommands =
      !launcher.empty() && !Path{launcher.back()}.filename().string().starts_with("jest");
  if (has_subcommands && std::ranges::count(arguments, "test") == 0) return nullptr;
  return make_driver<JestDriver>(std::move(setting));
}

}  // namespace

DriverKind jest_driver() {
  return {"jest", R"((jest|react-scripts)(\.js|@.+)?)", make_jest_driver};
}

}  // namespace flaky::execute

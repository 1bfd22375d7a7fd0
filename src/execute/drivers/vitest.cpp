#include "execute/drivers.hpp"
#include "execute/drivers/node.hpp"

namespace flaky::execute {
namespace {

class VitestDriver : public NodeDriver {
 public:
  using NodeDriver::NodeDriver;

 private:
  Invocation load_helper(const Request& /*request*/, const Path& folder) override {
    Words flags{"--reporter=" + write_helper("vitest_helper.mjs", folder).string()};
    if (!has_flag(command().all_arguments(), {"run", "--run"})) flags.emplace_back("--run");
    return {.command = with_flags(flags)};
  }
};

std::unique_ptr<Driver> make_vitest_driver(DriverSetting setting) {
  const Words arguments = setting.command.all_arguments();
  if (!arguments.empty() && has_flag({arguments.front()}, {"bench", "init", "list"}))
    return nullptr;
  return make_driver<VitestDriver>(std::move(setting));
}

}  // namespace

DriverKind vitest_driver() { return {"vitest", R"(vitest(\.mjs|@.+)?)", make_vitest_driver}; }

}  // namespace flaky::execute

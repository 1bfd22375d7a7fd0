#include "experiment/factors.hpp"

#include <fmt/format.h>

namespace flaky::experiment {
namespace {

execute::Words bash_around(std::string script) { return {"bash", "-c", std::move(script), "-"}; }

/// `set -m` gives the tests a process group, so that all their processes stop together.
execute::Words with_pauses(std::string_view pause, std::string_view gap) {
  return bash_around(fmt::format(
      R"(set -m; "$@" </dev/null & set +m; p=$!; while sleep {} && kill -STOP -$p; do sleep {}; )"
      R"(kill -CONT -$p; done 2>/dev/null & wait $p)",
      gap, pause));
}

/// Load at the same priority hardly delays a test that wakes up. The load rests now and then, or
/// the runner would take minutes to start.
execute::Words beside_load() {
  return bash_around(
      R"(c=$(taskset -cp $$); taskset -cp ${c##*[ ,-]} $$ >/dev/null; while kill -0 $$; do )"
      R"(timeout 0.2 yes; sleep 0.1; done >/dev/null 2>&1 & nice -n 19 "$@")");
}

void set_locale(const std::string& locale, bool is_jvm, execute::Request& request) {
  request.variables["LC_ALL"] = locale;
  // Python would take C for UTF-8, and Java knows locales that the system lacks.
  if (locale == "C" && !is_jvm) request.variables["PYTHONUTF8"] = "0";
  if (locale.size() < 5 || !is_jvm) return;
  request.variables["JAVA_TOOL_OPTIONS"] =
      fmt::format("-Duser.language={} -Duser.country={}", locale.substr(0, 2), locale.substr(3, 2));
}

}  // namespace

void apply_factor(const Condition& condition, const execute::RunnerTraits& runner,
                  execute::Request& request) {
  const std::string& value = condition.value;
  switch (condition.factor) {
    case Factor::none:
    case Factor::random_seed:
    case Factor::runner_seed:
    case Factor::workers: break;
    case Factor::hash_seed: request.variables["PYTHONHASHSEED"] = value; break;
    case Factor::time_zone: request.variables["TZ"] = value; break;
    case Factor::locale: set_locale(value, runner.is_jvm, request); break;
    case Factor::terminal_width: request.variables["COLUMNS"] = value; break;
    case Factor::umask: request.wrapper = {"sh", "-c", R"(umask "$0"; exec "$@")", value}; break;
    case Factor::short_pauses:
      request.wrapper = with_pauses("0.0$((RANDOM % 6))", "0.0$((RANDOM % 10))");
      break;
    case Factor::long_pauses:
      request.wrapper = with_pauses("0.$((RANDOM % 5 + 1))", "0.$((RANDOM % 2))5");
      break;
    case Factor::low_priority: request.wrapper = beside_load(); break;
  }
}

std::vector<Condition> with_other_settings(const Condition& base) {
  using enum Factor;
  // At any hour, one of the first two has another date than UTC.
  return {base.with(time_zone, "Pacific/Kiritimati"),
          base.with(time_zone, "Pacific/Pago_Pago"),
          base.with(locale, "de_DE.UTF-8"),
          base.with(locale, "C"),
          base.with(time_zone, "America/St_Johns"),
          base.with(locale, "tr_TR.UTF-8"),
          base.with(time_zone, "UTC"),
          base.with(umask, "077"),
          base.with(terminal_width, "200")};
}

}  // namespace flaky::experiment

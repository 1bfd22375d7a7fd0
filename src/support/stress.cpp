#include "support/stress.hpp"

#include <atomic>
#include <cstdlib>
#include <random>
#include <span>
#include <thread>

#include "support/error.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace flaky::stress {
namespace {

using std::chrono::milliseconds;

class Arguments {
 public:
  explicit Arguments(std::span<const std::string> words) : rest_{words} {}

  /// At least one word must be left for the command.
  std::vector<std::string> take(std::size_t count) {
    if (count >= rest_.size()) throw UsageError{"--under lacks some of its arguments."};
    const auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return {taken.begin(), taken.end()};
  }

  std::uint32_t number() {
    const auto number = parse_integer(take(1).front());
    if (!number || *number < 0) throw UsageError{"--under lacks one of its numbers."};
    return static_cast<std::uint32_t>(*number);
  }

  Span span() { return {milliseconds{number()}, milliseconds{number()}}; }

  [[nodiscard]] std::vector<std::string> rest() const { return {rest_.begin(), rest_.end()}; }

 private:
  std::span<const std::string> rest_;
};

void pause_until(const std::atomic<bool>& has_ended, ProcessMark mark, Span pause, Span gap) {
  std::mt19937 random{std::random_device{}()};
  const auto wait = [&](Span span) {
    const auto most = std::max(span.least, span.most).count();
    std::this_thread::sleep_for(
        milliseconds{std::uniform_int_distribution{span.least.count(), most}(random)});
  };
  for (wait(gap); !has_ended; wait(gap)) while_paused(mark, [&] { wait(pause); });
}

/// Sleeps a third of the time, or the low-priority test runner would take minutes to start.
void keep_a_core_busy() {
  while (true) {
    const auto end = std::chrono::steady_clock::now() + milliseconds{200};
    while (std::chrono::steady_clock::now() < end) continue;
    std::this_thread::sleep_for(milliseconds{100});
  }
}

void repeat(const std::vector<std::string>& copy, Environment environment) {
  environment.variables["FLAKY_DETECTOR_INSIDE"] = "1";
  while (true) {
    if (!program_output(copy, environment, std::chrono::hours{1}))
      std::this_thread::sleep_for(milliseconds{10});
  }
}

ProgramEnd run_command(Arguments arguments, const Environment& environment) {
  Launcher launcher;
  Program program{.environment = environment};
  const std::string kind = arguments.take(2).back();
  if (kind == "load") {
    program.has_low_priority = true;
    for (std::size_t cores = narrow_to_fewest_cores(); cores > 0; --cores)
      std::thread{keep_a_core_busy}.detach();
  } else if (kind == "copies") {
    const std::vector<std::string> copy = arguments.take(std::max(arguments.number(), 1U));
    for (int other = 0; other < 2; ++other) std::thread{repeat, copy, environment}.detach();
  } else if (kind != "pauses") {
    throw UsageError{"--under takes pauses, load or copies."};
  }
  std::atomic<bool> has_ended = false;
  std::thread pauses;
  if (kind == "pauses") {
    const Span pause = arguments.span();
    pauses =
        std::thread{pause_until, std::cref(has_ended), launcher.mark(), pause, arguments.span()};
  }
  // What the command leaves running must not stay paused.
  const auto finish = [&](std::thread* thread) {
    has_ended = true;
    if (thread->joinable()) thread->join();
  };
  const std::unique_ptr<std::thread, decltype(finish)> finishing{&pauses, finish};
  program.arguments = arguments.rest();
  return launcher.run(program);
}

}  // namespace

std::vector<std::string> pauses(Span pause, Span gap) {
  std::vector<std::string> words{own_program().string(), std::string{kWord}, "pauses"};
  for (const milliseconds time : {pause.least, pause.most, gap.least, gap.most})
    words.push_back(std::to_string(time.count()));
  return words;
}

std::vector<std::string> load() { return {own_program().string(), std::string{kWord}, "load"}; }

std::vector<std::string> beside(const std::vector<std::string>& copy) {
  std::vector<std::string> words{own_program().string(), std::string{kWord}, "copies",
                                 std::to_string(copy.size())};
  words.insert(words.end(), copy.begin(), copy.end());
  return words;
}

void run(const std::vector<std::string>& words, const Environment& environment) {
  // The shell's status for a command that could not be run.
  int status = 127;
  try {
    const ProgramEnd end = run_command(Arguments{words}, environment);
    status = end.how == ProgramEnd::How::exited ? end.code : 128 + end.code;
  } catch (const Error& error) {
    log::error(error.what());
  }
  // Other threads are still running, so exit without running destructors.
  std::_Exit(status);
}

}  // namespace flaky::stress

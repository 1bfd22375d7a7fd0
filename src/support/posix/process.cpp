#include "support/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <utility>

#include "support/error.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"
#include "support/posix/calls.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {
namespace launching {

/// How long a test runner gets to write its report after being asked to stop.
constexpr std::uint64_t kGraceMilliseconds = 2000;

template <class Handle>
uv_handle_t* as_handle(Handle& handle) {
  return reinterpret_cast<uv_handle_t*>(&handle);
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// A program's arguments and variables, as libuv takes them.
struct Launch {
  explicit Launch(const Program& program, std::vector<std::string> more_variables = {})
      : words{program.arguments}, variables{std::move(more_variables)} {
    for (const auto& [name, value] : program.environment.variables)
      variables.push_back(fmt::format("{}={}", name, value));
    arguments = c_strings(words);
    environment = c_strings(variables);
    options = {.file = arguments.front(),
               .args = arguments.data(),
               .env = environment.data(),
               .cwd = program.folder.empty() ? nullptr : program.folder.c_str(),
               .stdio_count = static_cast<int>(stdio.size()),
               .stdio = stdio.data()};
  }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  void give(int stream, int file) {
    stdio.at(stream) = {file < 0 ? UV_IGNORE : UV_INHERIT_FD, {.fd = file}};
  }

  std::vector<std::string> words;
  std::vector<std::string> variables;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  std::array<uv_stdio_container_t, 3> stdio{};
  uv_process_options_t options{};
};

/// In the foreground, the terminal sends Ctrl-C to the child too. Forwarding a second one would cut
/// the child's report short.
bool is_in_the_foreground() {
  return std::ranges::any_of(std::array{0, 1, 2},
                             [](int stream) { return ::tcgetpgrp(stream) == ::getpgrp(); });
}

class Loop {
 public:
  Loop() {
    if (const int error = uv_loop_init(&loop_); error != 0)
      throw Error{fmt::format("Cannot start other programs: {}.", uv_strerror(error))};
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { uv_loop_close(&loop_); }

  uv_loop_t* get() { return &loop_; }

 private:
  uv_loop_t loop_{};
};

/// One program, from its start to its end.
class Child {
 public:
  Child(uv_loop_t* loop, const Program& program, ProcessMark mark)
      : loop_{loop}, program_{program}, mark_{mark} {
    uv_pipe_init(loop, &terminal_, 0);
    uv_timer_init(loop, &timer_);
    uv_pipe_init(loop, &pipe_, 0);
    timer_.data = pipe_.data = terminal_.data = process_.data = this;
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    uv_close(as_handle(timer_), nullptr);
    uv_close(as_handle(pipe_), nullptr);
    uv_close(as_handle(terminal_), nullptr);
    if (process_.loop != nullptr) uv_close(as_handle(process_), nullptr);
    uv_run(loop_, UV_RUN_NOWAIT);
    if (log_ >= 0) ::close(log_);
  }

  /// The child stays in our process group, so it shares our terminal and is killed with our job.
  ProgramEnd run() {
    const auto started = std::chrono::steady_clock::now();
    start();
    while (!ended_) uv_run(loop_, UV_RUN_ONCE);
    end_.took = std::chrono::steady_clock::now() - started;
    if (end_.how != ProgramEnd::How::exited) kill_all();
    // A leftover process may hold the pipe open, so read only what is already there.
    for (int reads = 0; reads < 64 && std::exchange(has_read_, false); ++reads)
      uv_run(loop_, UV_RUN_NOWAIT);
    if (failure_) std::rethrow_exception(failure_);
    if (program_.filter) pass_on(program_.filter({}));
    return end_;
  }

  void stop(ProgramEnd::How why, int signal) {
    if (ended_) return;
    const bool again = end_.how != ProgramEnd::How::exited;
    end_ = {why, signal};
    if (again) return kill_all();
    if (signal != SIGINT || !is_in_the_foreground()) send(signal == SIGINT ? SIGINT : SIGTERM);
    uv_timer_start(
        &timer_, [](uv_timer_t* timer) { of(timer).kill_all(); }, kGraceMilliseconds, 0);
  }

 private:
  template <class Handle>
  static Child& of(Handle* handle) {
    return *static_cast<Child*>(handle->data);
  }

  void give_streams(Launch& launch) {
    using enum Program::Output;
    if (program_.output == logged) {
      log_ = ::open(program_.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
      if (log_ < 0) throw Error{fmt::format("Cannot write {}.", program_.log.string())};
    }
    const bool shown = program_.output == inherited || program_.output == standard_error;
    const int errors = shown ? STDERR_FILENO : log_;
    output_ = program_.output == inherited ? STDOUT_FILENO : errors;
    launch.give(0, shown ? STDIN_FILENO : -1);
    launch.give(1, output_);
    launch.give(2, errors);
  }

  /// Gives the child a pseudo-terminal if `as_if` asks for one. Returns the child's end, or -1.
  int give_terminal(Launch& launch) {
    using enum Program::Output;
    if (program_.output != logged ||
        (program_.as_if != inherited && program_.as_if != standard_error))
      return -1;
    const std::array ours{STDIN_FILENO, program_.as_if == inherited ? STDOUT_FILENO : STDERR_FILENO,
                          STDERR_FILENO};
    int program_end = -1;
    for (int stream = 0; stream < 3; ++stream) {
      winsize size{};
      if (::ioctl(ours.at(stream), TIOCGWINSZ, &size) != 0) continue;
      if (int own_end = -1;
          program_end < 0 && posix::open_terminal(own_end, program_end, size.ws_row, size.ws_col)) {
        for (const int end : {own_end, program_end}) ::fcntl(end, F_SETFD, FD_CLOEXEC);
        uv_pipe_open(&terminal_, own_end);
        uv_read_start(reinterpret_cast<uv_stream_t*>(&terminal_), lend_buffer, on_read);
      }
      if (program_end >= 0) launch.give(stream, program_end);
    }
    return program_end;
  }

  void start() {
    Launch launch{program_, {mark_.variable()}};
    give_streams(launch);
    const int terminal = give_terminal(launch);
    // A real pipe: libuv's own is a socket, which a program cannot open as /dev/stdout.
    std::array<uv_file, 2> ends{-1, -1};
    if (program_.filter) {
      check(uv_pipe(ends.data(), UV_NONBLOCK_PIPE, 0));
      uv_pipe_open(&pipe_, ends[0]);
      launch.give(1, ends[1]);
    }
    launch.options.exit_cb = on_exit;
    const int error = [&] {
      const posix::PassingMark passing{mark_};
      return uv_spawn(loop_, &process_, &launch.options);
    }();
    for (const int given : {ends[1], terminal}) {
      if (given >= 0) ::close(given);
    }
    check(error);
    if (program_.has_low_priority) uv_os_setpriority(process_.pid, UV_PRIORITY_LOW);
    if (program_.filter)
      uv_read_start(reinterpret_cast<uv_stream_t*>(&pipe_), lend_buffer, on_read);
    if (!program_.time_limit) return;
    uv_update_time(loop_);
    uv_timer_start(
        &timer_, [](uv_timer_t* timer) { of(timer).stop(ProgramEnd::How::timed_out, SIGTERM); },
        static_cast<std::uint64_t>(program_.time_limit->count() * 1000), 0);
  }

  void check(int error) const {
    if (error == 0) return;
    const std::string name = clean_line(program_.arguments.front());
    if (error == UV_ENOENT) throw no_such_command(name);
    throw Error{fmt::format("Cannot run '{}': {}.", name, uv_strerror(error))};
  }

  static void on_exit(uv_process_t* process, std::int64_t status, int signal) {
    Child& child = of(process);
    child.ended_ = child.has_read_ = true;
    uv_timer_stop(&child.timer_);
    if (child.end_.how != ProgramEnd::How::exited) return;
    child.end_ = signal != 0 ? ProgramEnd{ProgramEnd::How::killed, signal}
                             : ProgramEnd{ProgramEnd::How::exited, static_cast<int>(status)};
  }

  static void lend_buffer(uv_handle_t* pipe, std::size_t, uv_buf_t* buffer) {
    std::vector<char>& bytes = of(pipe).buffer_;
    *buffer = uv_buf_init(bytes.data(), static_cast<unsigned>(bytes.size()));
  }

  static void on_read(uv_stream_t* pipe, ssize_t count, const uv_buf_t* buffer) {
    Child& child = of(pipe);
    if (count < 0) uv_read_stop(pipe);
    if (count <= 0 || child.failure_) return;
    child.has_read_ = true;
    try {
      const std::string_view text{buffer->base, static_cast<std::size_t>(count)};
      child.pass_on(as_handle(*pipe) == as_handle(child.pipe_) ? child.program_.filter(text)
                                                               : std::string{text});
    } catch (...) {  // Exceptions must not unwind through libuv.
      child.failure_ = std::current_exception();
      child.stop(ProgramEnd::How::killed, SIGTERM);
    }
  }

  void pass_on(std::string_view text) const {
    while (output_ >= 0 && !text.empty()) {
      const ssize_t count = ::write(output_, text.data(), text.size());
      if (count >= 0) {
        text.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno == EAGAIN || errno == EINTR) {
        uv_sleep(1);
      } else {
        return;
      }
    }
  }

  void send(int signal) const { posix::signal_marked(mark_, signal); }

  void kill_all() const {
    // Kill descendants first: on macOS, some can be found only while their parent is alive.
    kill_marked(mark_);
    if (!ended_) uv_kill(process_.pid, SIGKILL);
  }

  uv_loop_t* loop_;
  const Program& program_;
  ProcessMark mark_;
  uv_process_t process_{};
  uv_timer_t timer_{};
  uv_pipe_t pipe_{};
  uv_pipe_t terminal_{};
  std::vector<char> buffer_ = std::vector<char>(65536);
  int log_ = -1;
  int output_ = -1;
  bool ended_ = false;
  bool has_read_ = false;
  ProgramEnd end_;
  std::exception_ptr failure_;
};

/// Starts the program in a new session, with `input` as its standard input and no output.
void start_detached(const Program& program, int input) {
  Loop loop;
  Launch launch{program};
  launch.give(0, input);
  launch.options.flags = UV_PROCESS_DETACHED;
  uv_process_t process{};
  uv_spawn(loop.get(), &process, &launch.options);
  uv_close(as_handle(process), nullptr);
  uv_run(loop.get(), UV_RUN_NOWAIT);
}

}  // namespace launching
}  // namespace

struct Launcher::State {
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

  launching::Loop loop;
  std::array<uv_signal_t, kSignals.size()> watchers{};
  launching::Child* child = nullptr;
  ProcessMark mark = ProcessMark::fresh();
  int signal = 0;
};

Launcher::Launcher() : state_{std::make_unique<State>()} {
  const auto on_signal = [](uv_signal_t* watcher, int signal) {
    State& state = *static_cast<State*>(watcher->data);
    state.signal = signal;
    if (state.child != nullptr) state.child->stop(ProgramEnd::How::interrupted, signal);
  };
  for (std::size_t index = 0; index < State::kSignals.size(); ++index) {
    uv_signal_t& watcher = state_->watchers[index];
    uv_signal_init(state_->loop.get(), &watcher);
    watcher.data = state_.get();
    uv_signal_start(&watcher, on_signal, State::kSignals[index]);
  }
}

Launcher::~Launcher() {
  try {
    if (state_->signal != 0) end_leftovers();
  } catch (const std::exception& error) {
    log::warn(error.what());
  }
  for (uv_signal_t& watcher : state_->watchers) uv_close(launching::as_handle(watcher), nullptr);
  uv_run(state_->loop.get(), UV_RUN_DEFAULT);
}

void Launcher::pause(Seconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time;
       state_->signal == 0 && std::chrono::steady_clock::now() < end;) {
    uv_sleep(50);
    uv_run(state_->loop.get(), UV_RUN_NOWAIT);
  }
}

ProcessMark Launcher::mark() const { return state_->mark; }

ProgramEnd Launcher::launch(const Program& program, ProcessMark mark) {
  uv_run(state_->loop.get(), UV_RUN_NOWAIT);
  if (state_->signal == 0) {
    launching::Child child{state_->loop.get(), program, mark};
    state_->child = &child;
    const auto forget = [](State* state) { state->child = nullptr; };
    const std::unique_ptr<State, decltype(forget)> watching{state_.get()};
    const ProgramEnd end = child.run();
    if (state_->signal == 0) return end;
  }
  return {ProgramEnd::How::interrupted, state_->signal};
}

ProgramEnd run_alone(const Program& program) {
  launching::Loop loop;
  return launching::Child{loop.get(), program, ProcessMark::fresh()}.run();
}

fs::path find_program(const std::string& name, const Environment& environment,
                      const fs::path& folder) {
  const std::string path = contains(name, "/") ? "" : environment.get("PATH");
  for (const std::string_view place : split(path, ':')) {
    fs::path file = folder / place / name;
    if (is_file(file) && ::access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

Watchdog::Watchdog(std::vector<std::string> arguments, const Environment& environment,
                   ProcessMark /*mark*/) {
  // A socket, since writing to a pipe whose reader has died would end this process.
  std::array<int, 2> ends{};
  if (uv_socketpair(SOCK_STREAM, 0, ends.data(), 0, 0) != 0) return;
  line_ = ends[1];
  arguments.insert(arguments.begin(), own_program().string());
  launching::start_detached(
      {.arguments = std::move(arguments), .environment = environment, .folder = "/"}, ends[0]);
  ::close(ends[0]);
}

Watchdog::~Watchdog() {
  ::send(static_cast<int>(line_), "\n", 1, MSG_NOSIGNAL);
  ::close(static_cast<int>(line_));
}

bool Watchdog::outlives_parent() {
  char dismissal = 0;
  return ::read(STDIN_FILENO, &dismissal, 1) == 0;
}

}  // namespace flaky

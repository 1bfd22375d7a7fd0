#include "support/process.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include "support/error.hpp"
#include "support/system.hpp"
#include "support/text.hpp"
#include "support/windows/calls.hpp"

// This avoids libuv, which cannot put a program in a job before it runs or quote for cmd.
namespace flaky {
namespace {
namespace launching {

using std::chrono::steady_clock;
using windows::Handle;

/// How long a test runner gets to write its report after Ctrl-C.
constexpr std::chrono::seconds kGrace{2};

/// The last console event, as the equivalent signal number; 0 if none.
std::atomic<int> console_signal = 0;

BOOL WINAPI on_console_event(DWORD event) {
  const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  console_signal = is_key ? SIGINT : SIGTERM;
  // For other events, Windows ends the process when the handler returns, so never return.
  if (!is_key) ::Sleep(INFINITE);
  return TRUE;
}

bool is_console(HANDLE stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(stream, &mode) != 0;
}

/// Returns the read end and the write end.
std::pair<Handle, Handle> make_pipe() {
  std::array<HANDLE, 2> ends{};
  if (::CreatePipe(&ends[0], &ends[1], nullptr, 1U << 20U) == 0)
    throw Error{fmt::format("Cannot start other programs: {}.", windows::reason())};
  return {Handle{ends[0]}, Handle{ends[1]}};
}

/// Maps crash statuses to signals. Cast to `int`, they could be mistaken for ordinary exit codes.
ProgramEnd end_of(DWORD status) {
  using enum ProgramEnd::How;
  constexpr DWORD kSeverityAndKind = 0xF000'0000;
  if (status == STATUS_CONTROL_C_EXIT) return {killed, SIGINT};
  if (status == STATUS_ACCESS_VIOLATION || status == STATUS_STACK_OVERFLOW)
    return {killed, SIGSEGV};
  // POSIX's number for SIGABRT.
  if (status >= 0x8000'0000 && (status & kSeverityAndKind) != kSeverityAndKind) return {killed, 6};
  return {exited, static_cast<int>(std::min<DWORD>(status, 255))};
}

/// One program, from its start to its end.
class Child {
 public:
  Child(const Program& program, ProcessMark mark)
      : program_{program}, mark_{mark}, job_{windows::job_of(mark)} {}

  ProgramEnd run(bool heeds_console) {
    const auto started = steady_clock::now();
    start();
    ProgramEnd end;
    try {
      end = wait(started, heeds_console);
    } catch (...) {
      kill_all();
      throw;
    }
    end.took = steady_clock::now() - started;
    if (end.how != ProgramEnd::How::exited) kill_all();
    // A leftover process may hold the pipe open, so read only what is already there.
    for (int reads = 0; reads < 64 && read_output(); ++reads) continue;
    if (program_.filter) pass_on(program_.filter({}));
    if (screen_) log_screen();
    return end;
  }

 private:
  void start() {
    using enum Program::Output;
    const std::array ours{
        ::GetStdHandle(STD_INPUT_HANDLE),
        ::GetStdHandle((program_.output == logged ? program_.as_if : program_.output) == inherited
                           ? STD_OUTPUT_HANDLE
                           : STD_ERROR_HANDLE),
        ::GetStdHandle(STD_ERROR_HANDLE)};
    std::vector<HANDLE> streams{ours.begin(), ours.end()};
    // Not NUL, which many programs take for a terminal.
    const Handle no_input = make_pipe().first;
    if (program_.output == logged || program_.output == discarded) {
      open_log();
      streams = {no_input.get(), log_.get(), log_.get()};
    }
    output_ = streams[1];
    if (program_.output == logged &&
        (program_.as_if == inherited || program_.as_if == standard_error)) {
      if (::GetFileType(ours[0]) == FILE_TYPE_CHAR) streams[0] = ours[0];
      for (const std::size_t stream : {1, 2}) {
        if (is_console(ours.at(stream))) streams[stream] = hidden_screen();
      }
    }
    Handle program_end;
    if (program_.filter) {
      std::tie(pipe_, program_end) = make_pipe();
      streams[1] = program_end.get();
    }
    // Start suspended until the program is in the job, so that none of its children escapes.
    auto [process, thread] = windows::create_process(
        program_, streams,
        CREATE_SUSPENDED | (program_.has_low_priority ? IDLE_PRIORITY_CLASS : 0));
    process_ = std::move(process);
    if (::AssignProcessToJobObject(job_.get(), process_.get()) == 0) {
      const std::string why = windows::reason();
      ::TerminateProcess(process_.get(), 1);
      throw Error{fmt::format("Cannot run '{}' in a job object: {}.",
                              clean_line(program_.arguments.front()), why)};
    }
    ::ResumeThread(thread.get());
  }

  void open_log() {
    const bool is_kept = program_.output == Program::Output::logged;
    // Git's shells cannot write to an append-only handle.
    log_ = Handle{::CreateFileW(is_kept ? windows::for_calls(program_.log).c_str() : L"NUL",
                                GENERIC_WRITE | FILE_READ_ATTRIBUTES, windows::kShareAll, nullptr,
                                OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr)};
    if (!log_) throw Error{fmt::format("Cannot write {}.", program_.log.string())};
    ::SetFilePointer(log_.get(), 0, nullptr, FILE_END);
  }

  /// A second screen of our console, which is never shown.
  HANDLE hidden_screen() {
    if (!screen_) {
      screen_ = Handle{::CreateConsoleScreenBuffer(GENERIC_READ | GENERIC_WRITE,
                                                   FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                                                   CONSOLE_TEXTMODE_BUFFER, nullptr)};
    }
    if (!screen_)
      throw Error{fmt::format("Cannot give a re-run a console: {}.", windows::reason())};
    return screen_.get();
  }

  void log_screen() const {
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    if (::GetConsoleScreenBufferInfo(screen_.get(), &screen) == 0) return;
    std::wstring line(static_cast<std::size_t>(screen.dwSize.X), L' ');
    for (SHORT row = 0; row <= screen.dwCursorPosition.Y; ++row) {
      DWORD count = 0;
      ::ReadConsoleOutputCharacterW(screen_.get(), line.data(), screen.dwSize.X, {0, row}, &count);
      const std::string text = windows::narrow({line.data(), count});
      pass_on(text.substr(0, text.find_last_not_of(' ') + 1) + "\n");
    }
  }

  ProgramEnd wait(steady_clock::time_point started, bool heeds_console) {
    std::optional<steady_clock::time_point> interrupted_at;
    while (::WaitForSingleObject(process_.get(), read_output() ? 0 : 10) == WAIT_TIMEOUT) {
      const auto now = steady_clock::now();
      // Windows has no way to ask a program to stop.
      if (program_.time_limit && now - started >= *program_.time_limit)
        return {ProgramEnd::How::timed_out, SIGTERM};
      // The console has sent the event to the program too, so only start the grace period.
      if (heeds_console && console_signal != 0 && !interrupted_at) interrupted_at = now;
      if (interrupted_at && now - *interrupted_at >= kGrace) break;
    }
    if (heeds_console && console_signal != 0) return {ProgramEnd::How::interrupted, console_signal};
    DWORD status = 1;
    ::GetExitCodeProcess(process_.get(), &status);
    return end_of(status);
  }

  /// Passes on any pending output. Returns whether there was some.
  bool read_output() {
    DWORD count = 0;
    if (!pipe_ || ::PeekNamedPipe(pipe_.get(), nullptr, 0, nullptr, &count, nullptr) == 0 ||
        count == 0)
      return false;
    std::string piece(count, '\0');
    if (::ReadFile(pipe_.get(), piece.data(), count, &count, nullptr) == 0 || count == 0)
      return false;
    pass_on(program_.filter({piece.data(), count}));
    return true;
  }

  void pass_on(std::string_view text) const { windows::write_text(output_, text); }

  void kill_all() const {
    ::TerminateProcess(process_.get(), 1);
    kill_marked(mark_);
  }

  const Program& program_;
  ProcessMark mark_;
  Handle job_;
  Handle process_;
  Handle pipe_;
  Handle log_;
  Handle screen_;
  HANDLE output_ = nullptr;
};

std::wstring environment_block(Environment environment) {
  // Sockets and random numbers do not work without `SystemRoot`.
  std::array<wchar_t, MAX_PATH> folder{};
  environment.variables.try_emplace(
      "SystemRoot",
      windows::narrow({folder.data(), ::GetSystemWindowsDirectoryW(folder.data(), folder.size())}));
  std::wstring block;
  for (const auto& [name, value] : environment.variables)
    block += windows::wide(name + "=" + value) + L'\0';
  return block;
}

}  // namespace launching
}  // namespace

std::pair<windows::Handle, windows::Handle> windows::create_process(
    const Program& program, const std::vector<HANDLE>& streams, DWORD flags, HANDLE also) {
  const CommandLine line = command_line(program);
  std::vector<Handle> copies;
  std::vector<HANDLE> inherited;
  const auto inheritable = [&](HANDLE own) {
    HANDLE copy = nullptr;
    if (own != nullptr && own != INVALID_HANDLE_VALUE &&
        ::DuplicateHandle(::GetCurrentProcess(), own, ::GetCurrentProcess(), &copy, 0, TRUE,
                          DUPLICATE_SAME_ACCESS) != 0)
      inherited.push_back(copies.emplace_back(copy).get());
    return copy;
  };
  STARTUPINFOEXW startup{.StartupInfo = {.cb = sizeof startup,
                                         .dwFlags = STARTF_USESTDHANDLES,
                                         .hStdInput = inheritable(streams.at(0)),
                                         .hStdOutput = inheritable(streams.at(1)),
                                         .hStdError = inheritable(streams.at(2))}};
  inheritable(also);
  // Without a handle list, the child would also inherit pipes that another thread has just created.
  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> list(size);
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data());
  ::InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
  ::UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                              inherited.data(), inherited.size() * sizeof(HANDLE), nullptr,
                              nullptr);

  std::wstring text = wide(line.text);
  std::wstring variables = launching::environment_block(program.environment);
  const std::wstring folder = wide(native_text(program.folder));
  PROCESS_INFORMATION started{};
  const bool has_started =
      ::CreateProcessW(wide(native_text(line.program)).c_str(), text.data(), nullptr, nullptr,
                       inherited.empty() ? FALSE : TRUE,
                       flags | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                       variables.data(), folder.empty() ? nullptr : folder.c_str(),
                       &startup.StartupInfo, &started) != 0;
  const DWORD why = ::GetLastError();
  ::DeleteProcThreadAttributeList(startup.lpAttributeList);
  if (!has_started) {
    throw Error{
        fmt::format("Cannot run '{}': {}.", clean_line(program.arguments.front()), reason(why))};
  }
  return {Handle{started.hProcess}, Handle{started.hThread}};
}

struct Launcher::State {
  ProcessMark mark = ProcessMark::fresh();
  windows::Handle job = windows::job_of(mark);
};

Launcher::Launcher() : state_{std::make_unique<State>()} {
  ::SetConsoleCtrlHandler(launching::on_console_event, TRUE);
}

Launcher::~Launcher() {
  if (launching::console_signal != 0) end_leftovers();
  ::SetConsoleCtrlHandler(launching::on_console_event, FALSE);
}

void Launcher::pause(Seconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time;
       launching::console_signal == 0 && std::chrono::steady_clock::now() < end;)
    ::Sleep(50);
}

ProcessMark Launcher::mark() const { return state_->mark; }

ProgramEnd Launcher::launch(const Program& program, ProcessMark mark) {
  if (launching::console_signal != 0)
    return {ProgramEnd::How::interrupted, launching::console_signal};
  return launching::Child{program, mark}.run(true);
}

ProgramEnd run_alone(const Program& program) {
  return launching::Child{program, ProcessMark::fresh()}.run(false);
}

Watchdog::Watchdog(std::vector<std::string> arguments, const Environment& environment,
                   ProcessMark mark) {
  arguments.insert(arguments.begin(), own_program().string());
  const fs::path elsewhere = own_program().root_path();
  try {
    auto [its_end, own_end] = launching::make_pipe();
    // The watchdog inherits the job too, or the job would lose its name when this process dies.
    windows::create_process(
        {.arguments = std::move(arguments), .environment = environment, .folder = elsewhere},
        {its_end.get(), nullptr, nullptr}, DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP,
        windows::job_of(mark).get());
    line_ = reinterpret_cast<std::intptr_t>(own_end.release());
  } catch (const Error&) {
    return;  // The next run in this checkout cleans up instead.
  }
}

Watchdog::~Watchdog() {
  const windows::Handle line{reinterpret_cast<HANDLE>(line_)};
  if (line) windows::write_text(line.get(), "\n");
}

bool Watchdog::outlives_parent() {
  char dismissal = 0;
  DWORD count = 0;
  return ::ReadFile(::GetStdHandle(STD_INPUT_HANDLE), &dismissal, 1, &count, nullptr) == 0 &&
         ::GetLastError() == ERROR_BROKEN_PIPE;
}

}  // namespace flaky

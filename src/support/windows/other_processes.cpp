#include "support/other_processes.hpp"

#include <fmt/format.h>
#include <winternl.h>

#include <algorithm>
#include <bit>
#include <span>

#include "support/parallel.hpp"
#include "support/system.hpp"
#include "support/text.hpp"
#include "support/windows/calls.hpp"

// ntdll exports these, and no header has them.
extern "C" NTSTATUS NTAPI NtSuspendProcess(HANDLE process);
extern "C" NTSTATUS NTAPI NtResumeProcess(HANDLE process);

namespace flaky {
namespace {
namespace others {

using windows::Handle;

/// The process's program name, a NUL, and the rest of its command line.
std::string arguments_of(const Handle& process) {
  constexpr int kCommandLineInformation = 60;
  std::vector<UNICODE_STRING> buffer(65536 / sizeof(UNICODE_STRING) + 2);
  if (::NtQueryInformationProcess(
          process.get(), static_cast<PROCESSINFOCLASS>(kCommandLineInformation), buffer.data(),
          static_cast<ULONG>(buffer.size() * sizeof(UNICODE_STRING)), nullptr) != 0)
    return {};
  const std::string line = windows::narrow({buffer[0].Buffer, buffer[0].Length / sizeof(wchar_t)});
  const std::size_t end = line.starts_with('"') ? line.find('"', 1) : line.find(' ');
  return program_name(line.substr(0, end)) + '\0' + line.substr(std::min(end, line.size()));
}

std::vector<Handle> marked_processes(ProcessMark mark) {
  const Handle job = windows::job_of(mark);
  // If the list is truncated, the next sweep finds the rest.
  std::vector<ULONG_PTR> buffer(4096);
  auto* const list = reinterpret_cast<JOBOBJECT_BASIC_PROCESS_ID_LIST*>(buffer.data());
  ::QueryInformationJobObject(job.get(), JobObjectBasicProcessIdList, list,
                              static_cast<DWORD>(buffer.size() * sizeof(ULONG_PTR)), nullptr);
  std::vector<Handle> found;
  for (const ULONG_PTR id : std::span{+list->ProcessIdList, list->NumberOfProcessIdsInList}) {
    Handle process{::OpenProcess(
        PROCESS_TERMINATE | PROCESS_SUSPEND_RESUME | PROCESS_QUERY_INFORMATION | SYNCHRONIZE, FALSE,
        static_cast<DWORD>(id))};
    // The id may have been reused by another process since it was listed.
    BOOL is_ours = FALSE;
    if (process && ::IsProcessInJob(process.get(), job.get(), &is_ours) != 0 && is_ours != FALSE &&
        ::WaitForSingleObject(process.get(), 0) == WAIT_TIMEOUT &&
        !is_build_daemon(arguments_of(process)))
      found.push_back(std::move(process));
  }
  return found;
}

/// Opens the path with access that conflicts with any other user of it. An editor that only watches
/// a folder does not conflict.
bool is_in_use(const fs::path& path) {
  const auto state = state_of(path);
  if (!state) return false;
  const bool is_folder = state->kind == FileState::Kind::folder;
  return !windows::open(path, windows::Links::not_followed, DELETE,
                        is_folder ? windows::kShareAll : 0) &&
         ::GetLastError() == ERROR_SHARING_VIOLATION;
}

}  // namespace others
}  // namespace

windows::Handle windows::job_of(ProcessMark mark) {
  return Handle{::CreateJobObjectW(
      nullptr, wide(fmt::format("Local\\flaky-detector-job-{:08x}", mark.number)).c_str())};
}

void kill_marked(ProcessMark mark) {
  // Not TerminateJobObject, which would not spare build daemons.
  for (int sweep = 0; sweep < 20; ++sweep) {
    const std::vector<windows::Handle> left = others::marked_processes(mark);
    if (left.empty()) return;
    for (const windows::Handle& process : left) ::TerminateProcess(process.get(), 1);
    for (const windows::Handle& process : left) ::WaitForSingleObject(process.get(), 500);
  }
}

void while_paused(ProcessMark mark, const std::function<void()>& wait) {
  const std::vector<windows::Handle> processes = others::marked_processes(mark);
  for (const windows::Handle& process : processes) ::NtSuspendProcess(process.get());
  wait();
  for (const windows::Handle& process : processes) ::NtResumeProcess(process.get());
}

std::set<std::string> files_in_use(const fs::path& root, const std::vector<std::string>& wanted) {
  std::set<std::string> files;
  for (const std::string& path : wanted) files.insert((root / path).string());
  // Retry: virus scanners and indexers hold a file briefly, which must not block restoring it.
  windows::patiently([&] {
    std::erase_if(files, [](const std::string& file) { return !others::is_in_use(file); });
    ::SetLastError(ERROR_SHARING_VIOLATION);
    return files.empty();
  });
  return files;
}

bool may_have_server_in(const fs::path& /*root*/) { return true; }

std::size_t narrow_to_fewest_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  const bool is_narrowed =
      ::GetProcessAffinityMask(::GetCurrentProcess(), &own, &all) != 0 &&
      ::SetProcessAffinityMask(::GetCurrentProcess(), std::bit_floor(own)) != 0;
  return is_narrowed ? 1 : core_count();
}

}  // namespace flaky

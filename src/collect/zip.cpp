#include "collect/zip.hpp"

#include <minizip/zip.h>

#include <algorithm>
#include <limits>

#include "history/stored.hpp"
#include "reports/archive.hpp"
#include "support/error.hpp"

namespace flaky::collect {
namespace {

/// What minizip writes to in place of a file.
struct ZipBuffer {
  std::string bytes;
  std::size_t position = 0;

  static ZipBuffer& of(voidpf stream) { return *static_cast<ZipBuffer*>(stream); }

  zlib_filefunc64_def functions() {
    return {.zopen64_file = [](voidpf self, const void*, int) { return self; },
            .zwrite_file =
                [](voidpf self, voidpf, const void* data, uLong size) {
                  ZipBuffer& buffer = of(self);
                  buffer.bytes.replace(buffer.position, size, static_cast<const char*>(data), size);
                  buffer.position += size;
                  return size;
                },
            .ztell64_file = [](voidpf self, voidpf) -> ZPOS64_T { return of(self).position; },
            .zseek64_file =
                [](voidpf self, voidpf, ZPOS64_T offset, int origin) {
                  if (origin != ZLIB_FILEFUNC_SEEK_SET) return -1L;
                  of(self).position = offset;
                  return 0L;
                },
            .zclose_file = [](voidpf, voidpf) { return 0; },
            .zerror_file = [](voidpf, voidpf) { return 0; },
            .opaque = this};
  }
};

}  // namespace

std::string zip_of(std::string_view file_name, std::string_view content) {
  ZipBuffer buffer;
  zlib_filefunc64_def functions = buffer.functions();
  // A history is compressed already.
  const int method = history::is_stored_history(content) ? 0 : Z_DEFLATED;
  const zip_fileinfo dated{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  zipFile zip = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions);
  const bool written =
      content.size() < std::numeric_limits<unsigned>::max() &&
      zipOpenNewFileInZip(zip, std::string{file_name}.c_str(), &dated, nullptr, 0, nullptr, 0,
                          nullptr, method, method == 0 ? 0 : Z_BEST_SPEED) == ZIP_OK &&
      zipWriteInFileInZip(zip, content.data(), static_cast<unsigned>(content.size())) == ZIP_OK;
  if (zipClose(zip, nullptr) != ZIP_OK || !written) {
    throw Error{"Cannot zip " + std::string{file_name} + "."};
  }
  return std::move(buffer.bytes);
}

std::string first_file_in(const std::string& download, std::uint64_t max_bytes) {
  if (!download.starts_with("PK")) return download;
  reports::Archive zip{download, nullptr};
  reports::ArchiveBudget spent;
  const auto entries = zip.list({.archive_bytes = max_bytes}, spent);
  std::string text;
  if (!entries.empty()) zip.read(entries.front(), max_bytes, text);
  return text;
}

std::vector<std::string> history_files_in(std::string_view download, const Limits& limits) {
  constexpr std::uint64_t kMagicBytes = 8;
  if (history::is_stored_history(download)) return {std::string{download}};
  Limits tighter = limits;  // These files are all held in memory at once.
  tighter.archive_bytes = std::min(limits.archive_bytes, limits.report_bytes);
  std::vector<std::string> files;
  try {
    reports::Archive archive{download, nullptr};
    reports::ArchiveBudget spent;
    std::string head;
    for (const reports::Archive::Entry& entry : archive.list(tighter, spent)) {
      archive.read(entry, kMagicBytes, head);
      if (history::is_stored_history(head)) archive.read(entry, entry.size, files.emplace_back());
    }
  } catch (const Error& error) {
    throw Error{"It is a damaged history: " + std::string{error.what()}};
  }
  return files;
}

}  // namespace flaky::collect

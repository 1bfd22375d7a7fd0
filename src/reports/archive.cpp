#include "reports/archive.hpp"

#include <fmt/format.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

zlib_filefunc64_def memory_functions(Archive::Cursor& cursor) {
  using Cursor = Archive::Cursor;
  zlib_filefunc64_def functions{};
  functions.opaque = &cursor;
  functions.zopen64_file = [](voidpf opaque, const void*, int) { return opaque; };
  functions.zread_file = [](voidpf, voidpf stream, void* out, uLong size) -> uLong {
    auto& at = *static_cast<Cursor*>(stream);
    const auto copied = at.bytes.copy(static_cast<char*>(out), size, at.position);
    at.position += copied;
    return copied;
  };
  functions.ztell64_file = [](voidpf, voidpf stream) -> ZPOS64_T {
    return static_cast<Cursor*>(stream)->position;
  };
  functions.zseek64_file = [](voidpf, voidpf stream, ZPOS64_T offset, int origin) -> long {
    auto& at = *static_cast<Cursor*>(stream);
    const std::uint64_t from = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                               : origin == ZLIB_FILEFUNC_SEEK_CUR ? at.position
                                                                  : at.bytes.size();
    if (offset > at.bytes.size() - from) return -1;
    at.position = from + offset;
    return 0;
  };
  functions.zclose_file = [](voidpf, voidpf) { return 0; };
  functions.zerror_file = [](voidpf, voidpf) { return 0; };
  return functions;
}

Error damaged_zip() { return Error{"The zip is cut off or damaged."}; }

void check_entries(std::uint64_t count, const Limits& limits) {
  if (count <= limits.archive_entries) return;
  throw Error{fmt::format("It has more than {} entries; --max-archive-entries raises the limit.",
                          with_commas(limits.archive_entries))};
}

void charge(ArchiveBudget& spent, std::uint64_t bytes, const Limits& limits) {
  check_entries(++spent.entries, limits);
  if (bytes > limits.archive_bytes - spent.bytes) {
    throw Error{fmt::format("It unpacks to more than {} MB; --max-archive-mb raises the limit.",
                            with_commas(limits.archive_bytes / kMegabyte))};
  }
  spent.bytes += bytes;
}

}  // namespace

void Archive::Closer::operator()(void* handle) const { unzClose(handle); }

Archive::Archive(const std::filesystem::path& path) : handle_{unzOpen64(path.c_str())} {
  if (!handle_) throw damaged_zip();
}

Archive::Archive(std::string_view bytes, std::shared_ptr<const void> owner)
    : owner_{std::move(owner)}, cursor_{bytes} {
  if (bytes.starts_with("PK\x05\x06") && bytes.size() >= 22) return;  // Sound, and empty.
  auto functions = memory_functions(cursor_);
  handle_.reset(unzOpen2_64("", &functions));
  if (!handle_) throw damaged_zip();
}

std::vector<Archive::Entry> Archive::list(const Limits& limits, ArchiveBudget& spent) {
  std::vector<Entry> entries;
  if (!handle_) return entries;
  void* const zip = handle_.get();
  unz_global_info64 declared{};
  if (unzGetGlobalInfo64(zip, &declared) == UNZ_OK) check_entries(declared.number_entry, limits);
  std::array<char, 1024> name{};
  int status = unzGoToFirstFile(zip);
  for (; status == UNZ_OK; status = unzGoToNextFile(zip)) {
    unz_file_info64 info{};
    unz64_file_pos position{};
    if (unzGetCurrentFileInfo64(zip, &info, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
            UNZ_OK ||
        unzGetFilePos64(zip, &position) != UNZ_OK) {
      throw damaged_zip();
    }
    charge(spent, info.uncompressed_size, limits);
    // Windows PowerShell writes backslashes.
    std::string path = replace_all(
        {name.data(), std::min<std::size_t>(info.size_filename, name.size())}, "\\", "/");
    if (path.ends_with('/')) continue;
    if ((info.flag & 1U) != 0) throw Error{"The zip is encrypted."};
    entries.push_back({std::move(path), info.uncompressed_size, position.pos_in_zip_directory,
                       position.num_of_file});
  }
  // With 65,535 entries declared, the library reads on until the directory ends.
  constexpr std::uint64_t kUncounted = 0xffff;
  if (status != UNZ_END_OF_LIST_OF_FILE && declared.number_entry != kUncounted) throw damaged_zip();
  return entries;
}

void Archive::read(const Entry& entry, std::uint64_t max_bytes, std::string& bytes) {
  const std::scoped_lock lock{mutex_};
  void* const zip = handle_.get();
  const unz64_file_pos position{entry.offset, entry.number};
  if (unzGoToFilePos64(zip, &position) != UNZ_OK || unzOpenCurrentFile(zip) != UNZ_OK) {
    throw Error{"The zip is damaged here, or uses another compression than deflate."};
  }
  const std::uint64_t wanted = std::min(entry.size, max_bytes);
  bytes.clear();
  bytes.reserve(wanted);
  // Piece by piece, so that memory is touched only for bytes that are really there.
  for (int count = 1; count > 0 && bytes.size() < wanted;) {
    const std::size_t done = bytes.size();
    const auto piece = static_cast<unsigned>(std::min(wanted - done, kMegabyte));
    bytes.resize(done + piece);
    count = unzReadCurrentFile(zip, bytes.data() + done, piece);
    bytes.resize(done + static_cast<std::size_t>(std::max(count, 0)));
  }
  if (unzCloseCurrentFile(zip) != UNZ_OK || bytes.size() != wanted) {
    throw Error{"The zip is damaged here: the content does not match its size and checksum."};
  }
}

}  // namespace flaky::reports

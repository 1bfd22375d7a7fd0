#include "reports/listing.hpp"

#include <fmt/format.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

#include "history/stored.hpp"
#include "reports/report.hpp"
#include "support/paths.hpp"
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

/// Unlike `read_file`, this stops at a limit and reuses the caller's memory.
void read_start(const fs::path& path, std::uint64_t max_bytes, std::uint64_t piece,
                std::string& bytes) {
  std::ifstream in{path, std::ios::binary};
  std::size_t done = 0;
  while (in && done < max_bytes) {
    bytes.resize(std::min(done + piece, max_bytes));
    in.read(bytes.data() + done, static_cast<std::streamsize>(bytes.size() - done));
    done += static_cast<std::size_t>(in.gcount());
  }
  if (!in && !in.eof()) {
    throw Error{"It cannot be read: " + std::generic_category().message(errno) + "."};
  }
  bytes.resize(done);
}

constexpr int kDeepestZip = 3;

/// The name matters because a killed job may leave too little content to identify a file.
bool has_report_name(std::string_view name) {
  const std::string lower = lowercase(name);
  if (lower.ends_with(".xml") || lower.ends_with(".trx")) return true;
  const bool json = lower.ends_with(".json") || lower.ends_with(".jsonl");
  return json && (contains(lower, "report") || contains(lower, "result") ||
                  contains(lower, "ctrf") || lower.starts_with("test"));
}

std::optional<Role> role_of(const SourceFile& file, std::string_view head, bool named) {
  if (history::is_stored_history(head)) return Role::history;
  const Sniffed sniffed = sniff_head(head);
  if (sniffed.format) return Role::report;
  if (file.name() == "run.json") return Role::run_json;
  if (sniffed.foreign_root) return Role::foreign;
  if (has_report_name(file.name()) || (named && sniffed.syntax != Syntax::other))
    return Role::report;
  return named ? std::optional{Role::foreign} : std::nullopt;
}

ListedFile unreadable_file(std::string path, std::string reason) {
  return {{.path = std::move(path)}, Role::unreadable, std::move(reason)};
}

/// Lists one file, with all that is inside it.
class FileLister {
 public:
  explicit FileLister(const Limits& limits) : limits_{limits} {}

  /// Throws if a zip at any depth is damaged or over a limit.
  void add(const SourceFile& file, bool named, int depth) {
    if (const auto reason = reason_of_failure([&] { file.read(kHeadBytes, head_); })) {
      listing.push_back(unreadable_file(file.path, *reason));
      return;
    }
    // Jars and office files are zips too, so open only `.zip` files and files the user named.
    const bool zip_name = lowercase(file.name()).ends_with(".zip");
    if (zip_name ? !sniff_head(head_).format && !history::is_stored_history(head_)
                 : named && is_zip(head_)) {
      add_zip(file, depth + 1);
    } else if (const auto role = role_of(file, head_, named)) {
      listing.push_back({file, *role, {}, named});
    }
  }

  Listing listing;

 private:
  std::shared_ptr<Archive> open(const SourceFile& file, int depth) const {
    if (depth > kDeepestZip) {
      throw Error{fmt::format("It holds zips more than {} deep; unpack it first.", kDeepestZip)};
    }
    if (file.on_disk && file.size > kMegabyte) return std::make_shared<Archive>(file.path);
    const auto bytes = std::make_shared<std::string>();
    file.load(depth > 1 ? limits_ : Limits{.report_bytes = limits_.archive_bytes}, *bytes);
    return std::make_shared<Archive>(*bytes, bytes);
  }

  void add_zip(const SourceFile& file, int depth) {
    const auto archive = open(file, depth);
    for (const Archive::Entry& entry : archive->list(limits_, spent_)) {
      if (std::ranges::any_of(split(entry.name, '/'), is_clutter)) continue;
      const auto read = [archive, entry](std::uint64_t max_bytes, std::string& bytes) {
        archive->read(entry, max_bytes, bytes);
      };
      add({file.path + "/" + entry.name, entry.size, read}, false, depth);
    }
  }

  const Limits& limits_;
  ArchiveBudget spent_;
  std::string head_;
};

Listing list_folder(const fs::path& folder, const Limits& limits) {
  Listing listing;
  std::error_code error;
  for (fs::recursive_directory_iterator next{folder, error}, end; !error && next != end;
       next.increment(error)) {
    std::error_code dangling;
    if (is_clutter(next->path().filename().native())) {
      next.disable_recursion_pending();
    } else if (next->is_regular_file(dangling)) {
      std::ranges::move(list_path(next->path(), false, limits), std::back_inserter(listing));
    }
  }
  if (error) {
    listing.push_back(unreadable_file(folder, "It cannot be read: " + error.message() + "."));
  }
  std::ranges::stable_sort(listing, {}, &ListedFile::path);
  return listing;
}

}  // namespace

void Archive::Closer::operator()(void* handle) const { unzClose(handle); }

Archive::Archive(const fs::path& path) : handle_{unzOpen64(path.c_str())} {
  if (!handle_) throw damaged_zip();
}

Archive::Archive(std::string_view bytes, std::shared_ptr<const void> owner)
    : owner_{std::move(owner)}, cursor_{bytes} {
  if (bytes.starts_with("PK\x05\x06") && bytes.size() >= 22) return;  // A valid, empty zip.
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
  // With 65,535 entries declared, minizip reads past the directory's end and returns an error.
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
  // Read in pieces, so that a false size in the header does not make us touch that much memory.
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

SourceFile SourceFile::from_disk(const fs::path& path, const Limits& limits) {
  std::error_code not_regular;
  const std::uint64_t size = fs::file_size(path, not_regular);
  if (not_regular) {
    const auto content = std::make_shared<std::string>();
    read_start(path, limits.report_bytes + 1, kMegabyte, *content);
    return {path.string(), content->size(), [content](std::uint64_t max_bytes, std::string& bytes) {
              bytes.assign(*content, 0, max_bytes);
            }};
  }
  const auto read = [path, size](std::uint64_t max_bytes, std::string& bytes) {
    read_start(path, std::min(size, max_bytes), size, bytes);
  };
  return {.path = path.string(), .size = size, .read = read, .on_disk = true};
}

SourceFile SourceFile::from_memory(std::string path, std::string_view content) {
  return {std::move(path), content.size(), [content](std::uint64_t max_bytes, std::string& bytes) {
            bytes.assign(content.substr(0, max_bytes));
          }};
}

void SourceFile::load(const Limits& limits, std::string& bytes) const {
  if (size > limits.report_bytes) {
    throw Error{fmt::format("It is larger than {} MB; --max-report-mb raises the limit.",
                            with_commas(limits.report_bytes / kMegabyte))};
  }
  // Free the buffer first: growing it would hold the old bytes and up to twice the new ones.
  if (size > bytes.capacity()) std::string{}.swap(bytes);
  read(size, bytes);
}

std::string_view SourceFile::name() const { return std::string_view{path}.substr(folder().size()); }

std::string_view SourceFile::folder() const {
  return std::string_view{path}.substr(0, path.rfind('/') + 1);
}

bool is_clutter(std::string_view name) {
  return name == ".git" || name == "node_modules" || name == "__MACOSX" || name.starts_with("._") ||
         contains(name, ".fdh.damaged-");
}

Listing list_file(const SourceFile& file, bool named, const Limits& limits) {
  FileLister lister{limits};
  if (const auto reason = reason_of_failure([&] { lister.add(file, named, 0); })) {
    return {unreadable_file(file.path, *reason)};
  }
  std::ranges::stable_sort(lister.listing, {}, &ListedFile::path);
  return std::move(lister.listing);
}

Listing list_path(const fs::path& path, bool named, const Limits& limits) {
  if (is_folder(path)) return list_folder(path, limits);
  SourceFile file;
  if (const auto reason = reason_of_failure([&] { file = SourceFile::from_disk(path, limits); })) {
    return {unreadable_file(path, *reason)};
  }
  return list_file(file, named, limits);
}

}  // namespace flaky::reports

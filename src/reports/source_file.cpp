#include "reports/source_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>

#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// Unlike `read_file`, this stops at a limit and reuses the caller's memory.
void read_start(const std::filesystem::path& path, std::uint64_t max_bytes, std::uint64_t piece,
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

}  // namespace

SourceFile SourceFile::from_disk(const std::filesystem::path& path, const Limits& limits) {
  std::error_code not_regular;
  const std::uint64_t size = std::filesystem::file_size(path, not_regular);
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
  // Growing in place would hold the old bytes and up to twice the new ones at once.
  if (size > bytes.capacity()) std::string{}.swap(bytes);
  read(size, bytes);
}

std::string_view SourceFile::name() const { return std::string_view{path}.substr(folder().size()); }

std::string_view SourceFile::folder() const {
  return std::string_view{path}.substr(0, path.rfind('/') + 1);
}

}  // namespace flaky::reports

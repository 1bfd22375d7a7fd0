#include "support/system.hpp"

#include <winsock2.h>

#include <fcntl.h>
#include <io.h>
#include <re2/re2.h>
#include <utf8cpp/utf8.h>
#include <wincrypt.h>

#include <iomanip>
#include <iostream>
#include <mutex>
#include <span>
#include <sstream>

#include "support/clock.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"
#include "support/windows/calls.hpp"

namespace flaky {
namespace {

/// Writes UTF-8 to a console. Changing the console's code page instead would affect the tests too.
class ConsoleBuffer : public std::streambuf {
 public:
  explicit ConsoleBuffer(HANDLE console) : console_{console} {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    const std::lock_guard lock{mutex_};
    pending_.append(text, static_cast<std::size_t>(size));
    // A character may be split between two calls.
    const std::size_t whole =
        utf8::find_invalid(pending_.begin(), pending_.end()) - pending_.begin();
    const std::size_t ready = pending_.size() - whole < 4 ? whole : pending_.size();
    windows::write_text(console_, std::string_view{pending_}.substr(0, ready));
    pending_.erase(0, ready);
    return size;
  }

  int_type overflow(int_type letter) override {
    const char byte = traits_type::to_char_type(letter);
    if (letter != traits_type::eof()) xsputn(&byte, 1);
    return traits_type::not_eof(letter);
  }

  HANDLE console_;
  std::mutex mutex_;
  std::string pending_;
};

/// Consumes a leading `[…]` and returns whether `letter` matches it, or nullopt if it is unclosed.
std::optional<bool> take_set(std::wstring_view& pattern, wchar_t letter) {
  std::wstring_view rest = pattern.substr(1);
  const bool is_negated = rest.starts_with(L'!') || rest.starts_with(L'^');
  rest.remove_prefix(is_negated ? 1 : 0);
  const auto take = [&] {
    rest.remove_prefix(rest.size() > 1 && rest[0] == L'\\' ? 1 : 0);
    const wchar_t taken = rest[0];
    rest.remove_prefix(1);
    return taken;
  };
  bool has_it = false;
  for (bool is_first = true; !rest.empty() && (is_first || rest[0] != L']'); is_first = false) {
    const wchar_t low = take();
    const bool is_range = rest.size() > 1 && rest[0] == L'-' && rest[1] != L']';
    rest.remove_prefix(is_range ? 1 : 0);
    const wchar_t high = is_range ? take() : low;
    has_it = has_it || (low <= letter && letter <= high);
  }
  if (rest.empty()) return std::nullopt;
  pattern = rest.substr(1);
  return has_it != is_negated;
}

/// Consumes the pattern for one character, and returns whether `letter` matches it.
bool take_letter(std::wstring_view& pattern, wchar_t letter) {
  if (const auto is_in_set = pattern[0] == L'[' ? take_set(pattern, letter) : std::nullopt)
    return *is_in_set;
  const bool is_escaped = pattern[0] == L'\\' && pattern.size() > 1;
  const bool matches = pattern[0] == L'?' || pattern[is_escaped ? 1 : 0] == letter;
  pattern.remove_prefix(is_escaped ? 2 : 1);
  return matches;
}

}  // namespace

void windows::write_text(HANDLE stream, std::string_view text) {
  DWORD count = 0;
  if (DWORD mode = 0; ::GetConsoleMode(stream, &mode) != 0) {
    const std::wstring letters = wide(text);
    ::WriteConsoleW(stream, letters.data(), static_cast<DWORD>(letters.size()), &count, nullptr);
    return;
  }
  while (!text.empty() &&
         ::WriteFile(stream, text.data(), static_cast<DWORD>(text.size()), &count, nullptr) != 0)
    text.remove_prefix(count);
}

std::string native_text(const fs::path& path) { return replace_all(path.native(), "/", "\\"); }

std::string folded_paths(std::string_view text) { return replace_all(lowercase(text), "\\", "/"); }

bool is_plain_name(std::string_view name) {
  // `git~1` may be the 8.3 short name of `.git`.
  static const RE2 special{
      R"((?i)^$|[\\:]|[. ]$|^git~\d|^(con|prn|aux|nul|com\d|lpt\d|con(in|out)\$) *(\.|$))",
      RE2::Latin1};
  return !RE2::PartialMatch(name, special);
}

void prepare_streams() {
  _set_fmode(_O_BINARY);
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  for (const auto& [stream, which] :
       {std::pair{&std::cout, STD_OUTPUT_HANDLE}, {&std::cerr, STD_ERROR_HANDLE}}) {
    const HANDLE console = ::GetStdHandle(which);
    if (DWORD mode = 0; ::GetConsoleMode(console, &mode) != 0) {
      ::SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
      stream->rdbuf(new ConsoleBuffer{console});  // The stream uses it until the process ends.
    }
  }
}

bool matches_wildcard(const std::string& pattern, const std::string& text, LetterCase letter_case) {
  const bool folds = letter_case == LetterCase::ignored;
  const std::wstring whole = windows::wide(folds ? lowercase(pattern) : pattern);
  const std::wstring letters = windows::wide(folds ? lowercase(text) : text);
  std::wstring_view rest = whole;
  // The backtracking point: the pattern after the last `*`, and the position in the text.
  std::optional<std::pair<std::wstring_view, std::size_t>> star;
  for (std::size_t at = 0; at < letters.size();) {
    if (rest.starts_with(L'*')) {
      rest.remove_prefix(1);
      star = {rest, at};
    } else if (!rest.empty() && take_letter(rest, letters[at])) {
      ++at;
    } else if (star) {
      rest = star->first;
      at = ++star->second;
    } else {
      return false;
    }
  }
  return rest.find_first_not_of(L'*') == std::wstring_view::npos;
}

const char* read_time(const std::string& text, const char* layout, std::tm& parts) {
  // Add a sentinel, or `get_time` would accept a text that ends before the layout does.
  std::istringstream stream{text + '\x01'};
  if (!(stream >> std::get_time(&parts, layout))) return nullptr;
  return text.c_str() + static_cast<std::size_t>(stream.tellg());
}

bool wait_for_socket(std::intptr_t socket, SocketUse use, std::chrono::milliseconds wait) {
  WSAPOLLFD watched{.fd = static_cast<SOCKET>(socket),
                    .events = use == SocketUse::read ? short{POLLRDNORM} : short{POLLWRNORM}};
  return ::WSAPoll(&watched, 1, static_cast<int>(wait.count())) != 0;
}

/// Asks Windows to verify: it downloads root certificates on demand, so a copy of its store would
/// be incomplete.
bool system_trusts(const std::vector<std::string>& certificates, const std::string& host) {
  HCERTSTORE sent = ::CertOpenStore(CERT_STORE_PROV_MEMORY, 0, 0, 0, nullptr);
  if (sent == nullptr) return false;
  PCCERT_CONTEXT server = nullptr;
  for (const std::string& one : certificates) {
    ::CertAddEncodedCertificateToStore(sent, X509_ASN_ENCODING,
                                       reinterpret_cast<const BYTE*>(one.data()),
                                       static_cast<DWORD>(one.size()), CERT_STORE_ADD_ALWAYS,
                                       &one == &certificates.front() ? &server : nullptr);
  }
  std::string purpose = szOID_PKIX_KP_SERVER_AUTH;
  LPSTR purposes = purpose.data();
  CERT_CHAIN_PARA wanted{.cbSize = sizeof wanted,
                         .RequestedUsage = {USAGE_MATCH_TYPE_AND, {1, &purposes}}};
  std::wstring name = windows::wide(host);
  SSL_EXTRA_CERT_CHAIN_POLICY_PARA for_server{.dwAuthType = AUTHTYPE_SERVER,
                                              .pwszServerName = name.data()};
  for_server.cbSize = sizeof for_server;
  CERT_CHAIN_POLICY_PARA policy{.cbSize = sizeof policy, .pvExtraPolicyPara = &for_server};
  CERT_CHAIN_POLICY_STATUS verdict{.cbSize = sizeof verdict};
  PCCERT_CHAIN_CONTEXT chain = nullptr;
  const bool is_trusted =
      server != nullptr &&
      ::CertGetCertificateChain(nullptr, server, nullptr, sent, &wanted, 0, nullptr, &chain) != 0 &&
      chain->TrustStatus.dwErrorStatus == CERT_TRUST_NO_ERROR &&
      ::CertVerifyCertificateChainPolicy(CERT_CHAIN_POLICY_SSL, chain, &policy, &verdict) != 0 &&
      verdict.dwError == 0;
  if (chain != nullptr) ::CertFreeCertificateChain(chain);
  ::CertFreeCertificateContext(server);
  ::CertCloseStore(sent, 0);
  return is_trusted;
}

}  // namespace flaky

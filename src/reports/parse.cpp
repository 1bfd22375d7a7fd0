#include "reports/parse.hpp"

#include <algorithm>

#include "reports/formats/json_formats.hpp"
#include "reports/formats/xml_formats.hpp"
#include "reports/sniff.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

void read_xml_report(std::string& bytes, bool decoded, const Limits& limits, Report& report) {
  const auto document = xml::parse(bytes, decoded, limits);
  report.document = document;
  switch (report.format) {
    case Format::trx: return read_trx(*document, report);
    case Format::nunit: return read_nunit(*document, report);
    case Format::xunit: return read_xunit(*document, report);
    case Format::testng: return read_testng(*document, report);
    default: return read_junit(*document, report);
  }
}

bool read_json_report(std::string_view text, const Limits& limits, Report& report) {
  const auto document = std::make_shared<json::value>(parse_report_json(text, limits));
  report.document = document;
  if (json_at(*document, "results/tests").is_array()) {
    read_ctrf(*document, report);
  } else if (json_at(*document, "testResults").is_array()) {
    read_jest(*document, report);
  } else if (json_at(*document, "suites").is_array() && json_at(*document, "config").is_object()) {
    read_playwright(*document, report);
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool parse_report(std::string& bytes, const Limits& limits, Report& report) {
  const bool decoded = decode_text(bytes);
  const Sniffed sniffed = sniff(bytes);
  report.reset(sniffed.format.value_or(Format::junit));
  switch (sniffed.syntax) {
    case Syntax::xml:
      if (sniffed.foreign_root) return false;
      if (!sniffed.format) throw Error{"It is cut off before its first element."};
      read_xml_report(bytes, decoded, limits, report);
      break;
    case Syntax::json:
      if (!read_json_report(bytes, limits, report)) return false;
      break;
    case Syntax::go_events: read_go_events(bytes, limits, report); break;
    case Syntax::other:
      if (trim(bytes).starts_with('[')) return false;
      throw Error{trim(bytes).empty() ? "It is empty." : "It does not begin as XML or JSON does."};
  }
  report.elements = std::max(report.elements, report.cases.size());
  return true;
}

}  // namespace flaky::reports

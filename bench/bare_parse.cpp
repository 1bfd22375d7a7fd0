// The floor for a cold scan: one thread has pugixml parse each file, and counts the test cases.
#include <cstddef>
#include <iostream>
#include <pugixml.hpp>
#include <span>

int main(int argc, char** argv) {
  std::size_t cases = 0;
  std::size_t failures = 0;
  for (const char* path : std::span{argv + 1, argv + argc}) {
    pugi::xml_document document;
    if (!document.load_file(path)) {
      std::cerr << "Cannot parse " << path << '\n';
      return 1;
    }
    for (const auto suite : document.child("testsuites").children("testsuite")) {
      for (const auto test : suite.children("testcase")) {
        ++cases;
        failures += test.child("failure").empty() ? 0 : 1;
      }
    }
  }
  std::cout << cases << " test cases, " << failures << " failures\n";
}

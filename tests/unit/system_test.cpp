// What each system's part of support/ must do. scripts/test-windows runs these under Wine.

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/file_tree.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/stress.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace flaky::system_test {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;
using enum ProgramEnd::How;

struct InFolder {
  Environment environment = process_environment();
  ScratchFolder scratch{environment};
  fs::path root = scratch.path();
  std::string helper = find_program("./test-program", {}, own_program().parent_path()).string();

  [[nodiscard]] Program program(Words words) const {
    words.insert(words.begin(), helper);
    return {.arguments = words, .environment = environment, .output = Program::Output::discarded};
  }

  /// Where the program that holds it is running, and is not paused.
  static bool grows(const fs::path& file, std::chrono::milliseconds patience) {
    const std::size_t before = read_file(file).size();
    for (auto waited = 0ms; waited < patience; waited += 10ms) {
      std::this_thread::sleep_for(10ms);
      if (read_file(file).size() > before) return true;
    }
    return false;
  }
};

std::string echoed(const Words& words) { return "<" + join(words, "><") + ">"; }

const Words kAwkward{"two words", "",      "naïve ✓", R"(it's "q" \d)", R"(a\"b)", R"(end\)",
                     "a&echo b",  "a|b>c", "^(x|y)$", "\"&exit 9&\"",   "*",       "!PATH!"};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(systems, InFolder)

BOOST_AUTO_TEST_CASE(paths_mean_what_they_mean_to_the_standard_library) {
  const auto text = [](const std::filesystem::path& path) { return path.generic_string(); };
  const Words paths{"",     ".",      "..",   "a",   "a/",     "a/b.c",
                    "a/b/", "a/.",    ".git", "a-b", "a/../b", "../../a",
                    "./a",  "a.tar.", "/",    "/a",  "/a/..",  "a/b/../.."};
  for (const std::string& one : paths) {
    const fs::path own = one;
    const std::filesystem::path standard = one;
    BOOST_TEST_INFO_SCOPE(one);
    BOOST_TEST(own.parent_path().string() == text(standard.parent_path()));
    BOOST_TEST(own.filename().string() == text(standard.filename()));
    BOOST_TEST(own.stem().string() == text(standard.stem()));
    BOOST_TEST(own.extension().string() == text(standard.extension()));
    BOOST_TEST(own.lexically_normal().string() == text(standard.lexically_normal()));
    for (const std::string& other : paths) {
      BOOST_TEST_INFO_SCOPE(other);
      BOOST_TEST((own / other).string() == text(standard / other));
      if (own.root_path() != fs::path{other}.root_path()) continue;
      BOOST_TEST((own < fs::path{other}) == (standard < std::filesystem::path{other}));
      if (!one.empty())
        BOOST_TEST(own.lexically_relative(other).string() ==
                   text(standard.lexically_relative(other)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_path_has_forward_slashes_and_one_spelling) {
  BOOST_TEST(root.is_absolute());
  BOOST_TEST(!contains(root.string(), "\\"));
  BOOST_TEST(fs::path{native_text(root / "a/b")}.string() == root.string() + "/a/b");
  if (kSystem.is_posix) return;
  BOOST_TEST(fs::path{R"(\\?\d:\a\\b)"}.string() == "D:/a/b");
  BOOST_TEST(fs::path{R"(\\host\share\a)"}.parent_path().string() == "//host/share/");
  BOOST_TEST(fs::path{"D:/Shop/a"}.lexically_relative("d:/shop").string() == "a");
  BOOST_TEST(fs::path{"D:/a"}.lexically_relative("C:/").empty());
  BOOST_TEST((fs::path{"D:/a"} / "C:/b").string() == "C:/b");
  BOOST_TEST(program_name(R"(C:\Tools\NPM.CMD)") == "npm");
  for (const char* name : {R"(..\x)", "C:", "a:stream", "nul", "NUL.txt", ".git.", "GIT~1"})
    BOOST_TEST(!is_plain_name(name), name);
  BOOST_TEST(is_plain_name("null.py"));
}

BOOST_AUTO_TEST_CASE(a_long_path_with_any_letters_keeps_its_bytes) {
  const std::string below = join(Words(8, "naïve ✓ 試験 " + std::string(30, 'x')), "/") + "/file";
  fs::create_directories((root / below).parent_path());
  const std::string bytes{"a\r\nb\n\x1a\0c", 8};
  write_file(root / below, "old");
  write_file(root / below, bytes);
  BOOST_TEST(read_file(root / below) == bytes);
  Words files;
  const Words closed = walk_tree(root, [&](const std::string& path, const FileState& state) {
    if (state.kind == FileState::Kind::file && state.size == bytes.size()) files.push_back(path);
    return true;
  });
  BOOST_TEST(closed.empty());
  BOOST_TEST(files == Words{below});
  BOOST_TEST(remove_tree(root / below.substr(0, below.find('/'))));
  BOOST_TEST(fs::is_empty(root));
}

BOOST_AUTO_TEST_CASE(a_move_replaces_nothing_and_a_copy_can_take_a_files_place) {
  write_file(root / "a", "a");
  write_file(root / "b", "b");
  const FileState before = state_of(root / "a").value();
  BOOST_TEST(!move_if_free(root / "a", root / "b"));
  BOOST_TEST(read_file(root / "b") == "b");
  BOOST_TEST(move_if_free(root / "a", root / "c"));
  BOOST_TEST(state_of(root / "c")->has_same_content(before));
  BOOST_TEST(!state_of(root / "b")->has_same_content(before));
  FileState older = before;
  older.modified = 1'600'000'000'000'000'000;
  copy_attributes(older, root / "b");
  BOOST_TEST(state_of(root / "b")->modified == older.modified);
  BOOST_TEST(are_on_one_mount(root, root));
}

BOOST_AUTO_TEST_CASE(a_folder_is_held_by_one_or_shared_by_many) {
  using enum FolderLock::Mode;
  const FolderLock first{root, FolderLock::Start::unlocked};
  {
    const FolderLock second{root / ".", FolderLock::Start::unlocked};
    BOOST_TEST(first.take(alone, 0s));
    BOOST_TEST(!second.take(shared, 0s));
    BOOST_TEST(!second.take(alone, 0s));
    BOOST_TEST(first.take(shared, 0s));
    BOOST_TEST(second.take(shared, 0s));
    BOOST_TEST(!first.take(alone, 0s));
  }
  BOOST_TEST(first.take(alone, 0s));
}

BOOST_AUTO_TEST_CASE(a_watch_tells_what_was_read_or_that_it_cannot) {
  write_file(root / "a", "a");
  ReadWatch watch;
  watch.add(root);
  read_file(root / "a");
  const auto opened = watch.finish();
  BOOST_TEST(opened.has_value() == kSystem.sees_reads);
  BOOST_TEST((!opened || opened->contains((root / "a").string())));
}

BOOST_AUTO_TEST_CASE(arguments_and_variables_arrive_as_they_are) {
  Words words = kAwkward;
  words.insert(words.end(), {"%PATH%", "two\nlines"});
  Words command{helper, "echo"};
  command.insert(command.end(), words.begin(), words.end());
  BOOST_TEST(program_output(command, environment).value() == echoed(words));
  environment.variables["Mixed_Case"] = "é=1";
  BOOST_TEST(program_output({helper, "variable", "Mixed_Case"}, environment).value() == "é=1");
  BOOST_TEST(environment.get("MIXED_CASE").empty() == kSystem.is_posix);
}

BOOST_AUTO_TEST_CASE(a_launcher_script_is_found_on_the_path_and_takes_no_argument_for_code) {
  const fs::path folder = root / "a b";
  fs::create_directory(folder);
  write_file(folder / "launch", "#!/bin/sh\nexec '" + helper + "' echo \"$@\"\n");
  fs::permissions(folder / "launch", fs::perms::owner_all);
  write_file(folder / "launch.cmd", "@\"" + native_text(helper) + "\" echo %*\r\n");
  environment.variables["PATH"] = native_text(folder);
  for (const std::string& word : kAwkward)
    BOOST_TEST(program_output({"launch", word}, environment).value_or("failed") == echoed({word}));
  // Wine's cmd has other rules for `%`, so test_systems.py tries that on Windows itself.
  BOOST_TEST(program_output({"launch", "a\nb"}, environment).has_value() == kSystem.is_posix);
  BOOST_CHECK_THROW(run_alone({.arguments = {"test-program"},
                               .environment = environment,
                               .folder = own_program().parent_path()}),
                    Error);
}

BOOST_AUTO_TEST_CASE(a_crash_is_never_a_plain_failure) {
  BOOST_TEST(run_alone(program({"exit", "3"})).code == 3);
  BOOST_TEST(run_alone(program({"exit", "-1"})).code == 255);
  const ProgramEnd end = run_alone(program({"crash"}));
  BOOST_TEST((end.how == killed));
}

BOOST_AUTO_TEST_CASE(an_orphan_is_seen_paused_and_ended) {
  Launcher launcher;
  const fs::path file = root / "held";
  write_file(root / "free", "");
  BOOST_REQUIRE(launcher.run(program({"leave", file.string()})).succeeded());
  BOOST_TEST(grows(file, 30s));
  BOOST_TEST((files_in_use(root, {"held", "free"}) == std::set{file.string()}));
  while_paused(launcher.mark(), [&] {
    std::this_thread::sleep_for(100ms);
    BOOST_TEST(!grows(file, 200ms));
  });
  BOOST_TEST(grows(file, 30s));
  launcher.end_leftovers();
  BOOST_TEST(!grows(file, 200ms));
  BOOST_TEST(files_in_use(root, {"held", "free"}).empty());
}

BOOST_AUTO_TEST_CASE(a_program_that_takes_too_long_is_ended) {
  Program slow = program({"hold", (root / "held").string()});
  slow.time_limit = 300ms;
  BOOST_TEST((run_alone(slow).how == timed_out));
  BOOST_TEST(files_in_use(root, {"held"}).empty());
}

BOOST_AUTO_TEST_CASE(stress_needs_no_other_program_and_keeps_the_exit_status) {
  environment.variables["PATH"] = root.string();
  for (Words words : {stress::pauses({1ms, 5ms}, {1ms, 5ms}), stress::load(),
                      stress::beside({helper, "exit", "1"})}) {
    // Only the helper knows `--under`, so it takes this program's place.
    words.erase(words.begin());
    words.insert(words.end(), {helper, "exit", "7"});
    Launcher launcher;
    BOOST_TEST(launcher.run(program(words)).code == 7, words[1]);
    launcher.end_leftovers();
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::system_test

#include <boost/test/unit_test.hpp>

#include "memory_tree.hpp"
#include "setup/setup.hpp"
#include "source/workflow.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::setup {
namespace {

using source::parse_yaml;
using source::yaml_text;
using testing::Files;
using Lines = std::vector<std::string>;

Repository surveyed(const Files& files) {
  testing::MemoryTree tree{files};
  return survey_repository(tree);
}

const std::string kWorkflow = ".github/workflows/ci.yml";

Repository with_jobs(const std::string& jobs, Files files = {}) {
  files[kWorkflow] = "on: [pull_request]\njobs:\n" + jobs;
  return surveyed(files);
}

/// The inputs of the last test step of a job with these steps.
Yaml inputs_after(const std::string& steps, const Files& files = {}) {
  return with_jobs("  a:\n    steps:\n" + steps, files).suites.at(0).tests.back().inputs;
}

/// Each test step as "folder: command".
void check_commands(const Repository& repository, const Lines& expected) {
  Lines found;
  for (const Suite& suite : repository.suites) {
    for (const TestStep& test : suite.tests)
      found.push_back(test.inputs["working-directory"].text + ": " + test.inputs["command"].text);
  }
  BOOST_TEST(join(found, "\n") == join(expected, "\n"));
}

void check_purpose(Purpose expected, const Lines& scripts) {
  testing::MemoryTree tree{
      {{"package.json", R"({"scripts": {"ci": "npm run all-checks", "all-checks": "tsc && jest",
                                        "loop": "npm run loop", "check": "tsc"}})"},
       {"Makefile", "ci: vet race\nrace:\n\t@$(GO) test -race ./...\nvet:\n\tgo vet\ncheck: vet\n"},
       {"native/setup.py", "ext_modules = []"}}};
  Layout layout{tree};
  for (const std::string& script : scripts)
    BOOST_TEST((purpose_of(layout, "", script) == expected), script);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(surveying)

BOOST_AUTO_TEST_CASE(a_script_shows_what_it_is_for) {
  // clang-format off
  check_purpose(Purpose::tests, {
      "go version\nA=\"b c\" go test -race ./... | tee log", "python -m tox --py current",
      "uv run --locked --group dev tox run", "tox -e ${{ matrix.env }}", "nox -s tests",
      "xvfb-run -a coverage run -m unittest", "./manage.py test", "node --test", "npm t", "make richtest",
      "pnpm --filter web test:unit", "yarn jest", "npm run ci", "npx turbo run test", "make -j 4 ci",
      "cargo +nightly test", "bundle exec rake", "composer exec phpunit", "dotnet test --no-build",
      "./mvnw -B verify", "./gradlew :app:check", "bash ci/run-tests.sh", "python runtests.py",
      "docker compose run app pytest", "if true; then \\\n ctest; fi"});
  check_purpose(Purpose::builds, {
      "npm ci && npm run build", "make", "cmake -B build", "mvn install -DskipTests",
      "tox -e py --notest", "cd native && pip install -e .", "go generate ./...", "dotnet build"});
  check_purpose(Purpose::prepares, {"python -m pip install -e '.[test]'", "uv sync --group test"});
  check_purpose(Purpose::other, {
      "pip install pytest tox", "uv tool install tox", "uv run --with pytest mypy", "tox --version",
      "tox -e lint,docs", "tox -e py312-mypy", "echo go test", "# pytest", "test -f a", "npm ci",
      "npm run test:lint", "npm run check", "npm run loop", "npm install jest", "yarn eslint test",
      "make check", "make test-deps", "python -m mypy tests/test_a.py", "go build ./...",
      "cargo clippy --tests", "npm run build:docs", "docker build -t test ."});
  // clang-format on
}

BOOST_AUTO_TEST_CASE(only_the_jobs_that_test_a_change_are_taken) {
  const std::string jobs = R"(
  tools:
    strategy: {matrix: {env: [lint, docs]}}
    steps: [run: "tox -e ${{ matrix.env }}"]
  docs: {steps: [run: tox]}
  mac: {runs-on: macos-14, steps: [run: make test]}
  ship: {steps: [run: mvn verify deploy]}
  unit:
    defaults: {run: {working-directory: api}}
    steps:
      - run: go test -race ./...
      - {run: go test, if: "runner.os == 'Windows'"}
  same: {steps: [run: make test]}
  again: {runs-on: ubuntu-22.04, steps: [run: make test]}
)";
  const std::string other = "\njobs: {a: {steps: [run: pytest]}}";
  check_commands(with_jobs(jobs, {{".github/workflows/main.yml", "on: push" + other}}),
                 {": make test", "api: go test -race ./...", "api: go test", ": make test"});
  check_commands(surveyed({{kWorkflow, "on: push" + other}}), {": pytest"});
  check_commands(surveyed({{kWorkflow, "on: {push: {tags: [v1]}}" + other}}), {});
  BOOST_TEST(
      surveyed({{kWorkflow, "on: push\njobs: [\n"}}).notes.at(0).starts_with(kWorkflow + ":3: "));
}

BOOST_AUTO_TEST_CASE(the_base_gets_the_steps_that_build) {
  const auto setup_after = [](const std::string& steps, const std::string& test = "pytest") {
    return inputs_after(steps + "    - run: " + test)["setup"].text;
  };
  BOOST_TEST(setup_after("    - run: pip install -e .\n") == "");
  BOOST_TEST(setup_after("    - run: cargo build\n", "cargo test") == "");
  BOOST_TEST(setup_after("    - run: pip install -e .\n    - run: npm ci\n    - run: make\n") ==
             "pip install -e .\nmake");
  BOOST_TEST(
      setup_after("    - {run: make, working-directory: c, env: {A: b}, if: matrix.c}\n") ==
      "if ${{ !!(matrix.c) }}; then\n(\ncd \"$GITHUB_WORKSPACE/c\"\nexport A='b'\nmake\n)\nfi");
  for (const std::string step :
       {"run: make && sudo make install", "run: cmake -B ../build", "run: source a; make",
        "{run: make, env: {A: '${{ github.head_ref }}'}}"}) {
    const Suite suite = with_jobs("  a: {steps: [" + step + ", run: ctest]}").suites.at(0);
    BOOST_TEST((suite.lacks_setup && !suite.tests.at(0).inputs.has("setup")), step);
  }
}

BOOST_AUTO_TEST_CASE(a_pipe_keeps_the_exit_status_that_it_had) {
  BOOST_TEST(inputs_after("    - run: yes | make test")["shell"].text == "bash -e {0}");
  BOOST_TEST(!inputs_after("    - run: make test || exit 1").has("shell"));
  BOOST_TEST(
      contains(inputs_after("    - run: yes | make test\n    runs-on: windows-2025")["shell"].text,
               "'Windows' && 'pwsh'"));
}

BOOST_AUTO_TEST_CASE(a_job_that_cannot_stand_alone_is_not_copied) {
  for (const std::string step :
       {"run: 'echo ${{ needs.b.outputs.c }}'", "uses: actions/download-artifact@v5",
        "{run: a, if: inputs.b}", "run: docker push a"}) {
    BOOST_TEST(!with_jobs("  a: {needs: b, steps: [" + step + ", run: tox]}")
                    .suites.at(0)
                    .obstacle.empty(),
               step);
  }
  const Suite suite =
      with_jobs("  a: {needs: b, if: needs.b.outputs.c, steps: [run: tox, run: npm publish]}")
          .suites.at(0);
  BOOST_TEST(suite.obstacle == "");
  BOOST_TEST(yaml_text(suite.job) == "steps:\n  - run: tox\n");
}

BOOST_AUTO_TEST_CASE(without_a_workflow_a_runner_is_named_only_on_evidence) {
  const std::string in_a_class = "class A(TestCase):\n    def test_a(self): pass";
  check_commands(surveyed({{"none/setup.py", ""},
                           {"none/test_a.py", in_a_class},
                           {"django/manage.py", ""},
                           {"django/shop/tests.py", in_a_class},
                           {"pytest/setup.py", ""},
                           {"pytest/test_a.py", "def test_a(): pass"},
                           {"tox/tox.ini", "[testenv]"},
                           {"tox/test_a.py", in_a_class},
                           {"js/package.json", R"({"scripts": {"test": "node --test"}})"},
                           {"js/inner/package.json", R"({"scripts": {"test": "jest"}})"},
                           {"js/inner/a.test.js", ""},
                           {"go/go.mod", ""},
                           {"go/Makefile", "test:\n\tgo test -race"},
                           {"go/a_test.go", ""},
                           {"rust/Cargo.toml", ""},
                           {"rust/a/Cargo.toml", ""},
                           {"rust/a/src/lib.rs", "#[test]"},
                           {"examples/test_a.py", "def test_a(): pass"},
                           {"${{ secrets.A }}/go.mod", ""},
                           {"${{ secrets.A }}/a_test.go", ""}}),
                 {"django: python manage.py test", "pytest: python -m pytest", "tox: tox -e py",
                  "js: npm test", "go: make test", "rust: cargo test --workspace"});
}

BOOST_AUTO_TEST_CASE(a_matrix_expands_as_on_github) {
  Lines legs;
  for (const Yaml& leg :
       source::matrix_legs(parse_yaml("{a: [1, 2], b: [x, y], exclude: [{a: 2, b: y}], include: "
                                      "[{c: 0}, {a: 1, c: 5}, {a: 3}]}",
                                      "")))
    legs.push_back(source::with_values("${{a}}${{ b }}${{ c }}", leg));
  BOOST_TEST(join(legs, " ") == "1x5 1y5 2x0 3${{ b }}${{ c }}");
  BOOST_TEST(source::matrix_legs(parse_yaml("a: ${{ fromJSON(vars.A) }}", "")).empty());
}

BOOST_AUTO_TEST_CASE(yaml_keeps_its_meaning) {
  const std::string text = R"(versions: [3.10, "3.10", true, "true"]
steps:
  - uses: a/b@0123 # v1
    with: {}
  - run: |
      a: "b" # c

        d
  - "a: b"
  - "a #b"
  - " a\nb\n\n"
  - []
)";
  BOOST_TEST(yaml_text(parse_yaml(text, "")) == text);
  BOOST_TEST(parse_yaml("a: &x {b: c}\nd: *x", "")["d"]["b"].text == "c");
  BOOST_CHECK_THROW(parse_yaml("a: &x [*x]", ""), Error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::setup

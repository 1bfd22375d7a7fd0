"""cargo-nextest runs a workspace whose configuration --apply has edited."""

import pytest
from conftest import needs
from marker_proof import Suite

pytestmark = pytest.mark.once

LIBRARY = """pub fn probe(label: &str) {
    use std::io::Write;
    let path = std::env::var("ATTEMPTS").unwrap();
    let mut log = std::fs::OpenOptions::new().append(true).open(path).unwrap();
    log.write_all(format!("{label}\\n").as_bytes()).unwrap();
    assert!(!label.starts_with(&std::env::var("FAIL").unwrap()), "{}", label);
}

mod cart;

#[test]
fn pays() { probe("flaky at the root") }
"""
MODULE = """#[cfg(test)]
mod tests {
    #[test]
    // A comment between the attribute and the function.
    fn pays() { crate::probe("flaky in a module") }

    #[test]
    fn pays_twice() { crate::probe("neighbour") }
}
"""
INTEGRATION = """#[test]
fn pays() { shop_core::probe("namesake in another binary") }

#[test]
fn ships() { shop_core::probe("flaky integration") }
"""


def test_nextest(detector, tmp_path):
    needs("cargo-nextest")
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["core"]\nresolver = "2"\n',
        ".config/nextest.toml": '[profile.ci.junit]\npath = "junit.xml"\n',
        "core/Cargo.toml": '[package]\nname = "shop-core"\nversion = "1.0.0"\nedition = "2021"\n',
        "core/src/lib.rs": LIBRARY,
        "core/src/cart.rs": MODULE,
        "core/tests/api.rs": INTEGRATION,
    }
    Suite(detector, tmp_path, files).prove(
        "cargo nextest run --offline --profile ci --no-fail-fast; "
        'mv target/nextest/ci/junit.xml "$REPORT"'
    )


def test_a_marked_flake_passes_under_a_profile_that_fails_flaky_tests(detector, tmp_path):
    needs("cargo-nextest")
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
        ".config/nextest.toml": '[profile.ci]\nflaky-result = "fail"\njunit.path = "junit.xml"\n',
        "src/lib.rs": '#[test]\nfn pays() { assert_ne!(std::env::var("NEXTEST_ATTEMPT").unwrap(), '
        'std::env::var("FAIL").unwrap()) }\n',
    }
    suite = Suite(detector, tmp_path, files)
    command = (
        'cargo nextest run --offline --profile ci; echo $? > "$ATTEMPTS"; '
        'mv target/nextest/ci/junit.xml "$REPORT"'
    )
    suite.run(command, "no attempt")
    passing = suite.report.read_bytes()
    assert suite.run(command, "1") == {"100": 1}
    suite.record_flips(passing, suite.report.read_bytes())
    suite.apply()
    assert suite.run(command, "1") == {"0": 1}
    suite.unmark(passing)

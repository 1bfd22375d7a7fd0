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

"""JUnit 5 with Pioneer, and TestNG, run the files that --apply has edited."""

import pytest
from conftest import needs
from marker_proof import Suite, installed

pytestmark = pytest.mark.once

PROBE = """package shop;

import java.nio.file.*;

class Probe {
    static void probe(String label) throws Exception {
        Files.writeString(Path.of(System.getenv("ATTEMPTS")), label + "\\n", StandardOpenOption.APPEND);
        if (label.startsWith(System.getenv("FAIL"))) throw new AssertionError(label);
    }
}
"""  # noqa: E501
JAVA = 'java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$JARS/*:$SCRATCH/classes"'
COMPILE = (
    'javac -J-XX:TieredStopAtLevel=1 -proc:none -cp "$JARS/*" -d "$SCRATCH/classes" '
    "src/test/java/shop/*.java"
)


def java_suite(detector, tmp_path, source, artifact):
    needs("javac")
    files = {
        "pom.xml": f"<dependency><artifactId>{artifact}</artifactId></dependency>",
        "src/test/java/shop/Probe.java": PROBE,
        "src/test/java/shop/CartTest.java": source,
    }
    return Suite(detector, tmp_path, files)


JUNIT = """package shop;

import static shop.Probe.probe;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CartTest {
    @DisplayName("Pays up")
    @Test
    void pays(TestInfo info) throws Exception { probe("flaky pays"); }

    @Test void neighbour() throws Exception { probe("neighbour"); }

    @ParameterizedTest
    @ValueSource(ints = 1)
    void rows(int row) throws Exception { probe("flaky row"); }

    @Nested
    class WhenFull {
        @Test
        void neighbour() throws Exception { probe("flaky nested"); }
    }
}
"""


def test_junit(detector, tmp_path):
    java_suite(detector, tmp_path, JUNIT, "junit-pioneer").prove(
        f"{COMPILE} && {JAVA} org.junit.platform.console.ConsoleLauncher execute -c shop.CartTest "
        '--reports-dir "$SCRATCH/out"; mv "$SCRATCH/out/TEST-junit-jupiter.xml" "$REPORT"',
        refused=["flaky row", "flaky pays"],
        JARS=installed("java/lib"),
    )


TESTNG = """package shop;

import static shop.Probe.probe;

import org.testng.annotations.Test;

@Test
public class CartTest {
    @Test
    public void pays() throws Exception { probe("flaky pays"); }

    @Test(groups = {"slow"}, priority = 1)
    public void ships() throws Exception { probe("flaky ships"); }

    public void byClass() throws Exception { probe("flaky by class"); }

    public void neighbour() throws Exception { probe("neighbour"); }
}
"""


def test_testng(detector, tmp_path):
    """TestNG also lists each retried attempt as a skipped namesake, which is read as "[#2]"."""
    java_suite(detector, tmp_path, TESTNG, "testng").prove(
        f'{COMPILE} && {JAVA} org.testng.TestNG -testclass shop.CartTest -d "$SCRATCH/out"; '
        'mv "$SCRATCH/out/junitreports/TEST-shop.CartTest.xml" "$REPORT"',
        id_of=lambda test: test.split(" [#")[0],
        JARS=installed("java/lib"),
    )

import os
import random
import statistics

from shop import catalog


def test_p01():
    assert catalog.tags_of([{"tags": ["red"]}, {"tags": ["wool"]}]) == ["red", "wool"]


def test_p02():
    assert catalog.missing_fields({}).startswith("name")


def test_p03():
    assert catalog.featured(["hat", "scarf", "sock"]) != "sock"


def test_p04():
    assert not catalog.voucher()[0].isalpha()


def test_p05():
    assert catalog.shard_of("alice") != catalog.shard_of("bob")


def test_p06():
    assert catalog.label(5) == "5 EUR"


def test_switches_currency():
    catalog.SETTINGS["currency"] = "USD"
    assert catalog.label(5) == "5 USD"


def test_p07():
    assert len(catalog.plugins()) == 0


def test_adds_plugin():
    catalog.use("gift-wrap")
    assert "gift-wrap" in catalog.plugins()


def test_p08():
    assert catalog.total({"a": 0.1, "b": 0.2, "c": 0.3}) == 0.6


def test_p09():
    assert len(catalog.banner("sale")) == 80


def test_p10():
    rows = catalog.stored(["hat", "sock"]).execute("select name from item").fetchall()
    assert rows == [("hat",), ("sock",)]


def test_p11():
    ratings = [random.gauss(4, 1) for _ in range(25)]
    assert abs(statistics.mean(ratings) - 4) < 0.17


def test_p12():
    assert os.environ.get("SHOP_MODE") is None


def test_turns_on_preview():
    os.environ["SHOP_MODE"] = "preview"
    assert os.getenv("SHOP_MODE") == "preview"


def test_p13(tmp_path):
    path = tmp_path / "note"
    path.write_text("x")
    assert path.stat().st_mode & 0o777 == 0o644

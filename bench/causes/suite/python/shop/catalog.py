import os
import random
import sqlite3
import uuid

SETTINGS = {"currency": "EUR", "page_size": 20}
_plugins = []


def tags_of(products):
    found = set()
    for product in products:
        found.update(product["tags"])
    return list(found)


def missing_fields(record):
    return ", ".join({"name", "price"} - record.keys())


def featured(products):
    return random.choice(products)


def voucher():
    return uuid.uuid4().hex[:6]


def shard_of(key):
    return hash(key) % 2


def label(amount):
    return f"{amount} {SETTINGS['currency']}"


def use(plugin):
    _plugins.append(plugin)


def plugins():
    return tuple(_plugins)


def total(prices):
    return sum(prices[name] for name in set(prices))


def banner(text):
    return text.center(int(os.environ.get("COLUMNS", "80")))


def stored(names):
    db = sqlite3.connect(":memory:")
    db.execute("create table item (id text primary key, name text) without rowid")
    db.executemany("insert into item values (?, ?)", [(uuid.uuid4().hex, n) for n in names])
    return db

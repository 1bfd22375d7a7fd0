import asyncio
import os
import queue
import socket
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import datetime
from pathlib import Path

from shop import orders


def test_p14():
    order = orders.Order()
    order.ship()
    time.sleep(0.018)
    assert order.state == "shipped"


def test_p15():
    results = queue.Queue()
    threading.Thread(target=lambda: results.put(orders.process())).start()
    assert results.get(timeout=0.018) is None


def test_p16():
    begin = time.perf_counter()
    orders.process()
    assert time.perf_counter() - begin < 0.02


def test_p17():
    stock = orders.Stock(1)
    buyers = [threading.Thread(target=stock.take) for _ in range(2)]
    for buyer in buyers:
        buyer.start()
    for buyer in buyers:
        buyer.join()
    assert stock.count == 0


def test_p18():
    wallet = orders.Wallet()

    async def both():
        await asyncio.gather(wallet.deposit(5), wallet.deposit(7))

    asyncio.run(both())
    assert wallet.balance == 12


def test_p19():
    def pack(name):
        orders.process()
        return name

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(pack, name) for name in ("a", "b")]
        assert [job.result() for job in as_completed(jobs)] == ["a", "b"]


def test_p20():
    order = orders.Order()
    sum(range(25_000))
    assert order.created.isoformat()[:23] == datetime.now().isoformat()[:23]


def test_p21():
    first = orders.receipt_name()
    sum(range(300_000))
    assert orders.receipt_name() == first


def test_p22():
    assert orders.slot() == "early"


def test_p23(backend):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(backend).read() == b"ok"


def test_p24():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", int(os.environ["SUITE_PORT"])))


def test_p25():
    (Path(os.environ["SUITE_FOLDER"]) / "export").mkdir()


def test_p26():
    async def run():
        await asyncio.wait_for(asyncio.to_thread(orders.process), 0.02)

    asyncio.run(run())

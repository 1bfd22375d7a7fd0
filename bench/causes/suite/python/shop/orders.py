import asyncio
import hashlib
import os
import threading
import time
from datetime import datetime


def process():
    hashlib.pbkdf2_hmac("sha256", b"a", b"b", 1)
    time.sleep(os.urandom(1)[0] / 8000)


class Order:
    def __init__(self):
        self.created = datetime.now()
        self.state = "new"

    def ship(self):
        threading.Thread(target=self._deliver).start()

    def _deliver(self):
        process()
        self.state = "shipped"


class Stock:
    def __init__(self, count):
        self.count = count

    def take(self):
        if self.count > 0:
            if os.urandom(1)[0] > 150:
                process()
            self.count -= 1


class Wallet:
    def __init__(self):
        self.balance = 0

    async def deposit(self, amount):
        before = self.balance
        if os.urandom(1)[0] > 180:
            await asyncio.sleep(0)
        self.balance = before + amount


def receipt_name():
    return f"receipt-{int(time.time() * 50)}"


def slot():
    return "early" if datetime.now().second % 2 else "late"

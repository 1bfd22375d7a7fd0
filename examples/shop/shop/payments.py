import random


def charge(cents: int, timeout_ms: int = 250) -> str:
    """Charge a card through a simulated gateway, which answers in 200 ms on average."""
    if cents <= 0:
        raise ValueError("nothing to charge")
    waited_ms = random.expovariate(1 / 200)
    if waited_ms > timeout_ms:
        raise TimeoutError(f"the gateway timed out after {waited_ms:.0f} ms")
    return "paid"

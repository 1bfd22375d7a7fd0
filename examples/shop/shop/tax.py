RATES = {"DE": 19, "FR": 20}


def with_tax(cents: int, country: str) -> int:
    return cents * (100 + RATES[country]) // 100

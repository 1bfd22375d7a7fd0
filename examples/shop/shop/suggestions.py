import random

CATALOGUE = ["kettle", "mug", "tea", "teapot"]


def suggest(count: int) -> list[str]:
    return random.sample(CATALOGUE, count)

"""Order totals, in cents. The agents remove the repetition."""


def retail_total(cents: list[int]) -> int:
    total = 0
    for price in cents:
        total += price
    return total + total * 20 // 100


def trade_total(cents: list[int]) -> int:
    total = 0
    for price in cents:
        total += price
    total -= total * 10 // 100
    return total + total * 20 // 100

"""Order totals, in cents."""


def total(cents: list[int], discount: int = 0) -> int:
    net = sum(cents)
    return net + net * 20 // 100 - discount

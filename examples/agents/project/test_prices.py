import unittest

from prices import retail_total, trade_total


class Totals(unittest.TestCase):
    def test_retail_adds_tax(self) -> None:
        self.assertEqual(retail_total([400, 600]), 1200)

    def test_trade_is_discounted_before_tax(self) -> None:
        self.assertEqual(trade_total([400, 600]), 1080)

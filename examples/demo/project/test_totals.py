import unittest

from lib.prices import total


class Totals(unittest.TestCase):
    def test_tax_is_added(self) -> None:
        self.assertEqual(total([400, 600]), 1200)

    def test_a_discount_comes_before_tax(self) -> None:
        self.assertEqual(total([400, 600], discount=100), 1080)

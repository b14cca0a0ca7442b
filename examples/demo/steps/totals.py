import csv
from collections import Counter

totals: Counter[str] = Counter()
with open("sales.csv") as sales:
    for row in csv.DictReader(sales):
        totals[row["region"]] += int(row["revenue"])
for region, revenue in totals.most_common():
    print(f"{region:6}{revenue:6}")

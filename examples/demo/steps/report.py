import csv

with open("sales.csv") as sales:
    rows = list(csv.DictReader(sales))
best = max(rows, key=lambda row: int(row["revenue"]))
with open("report.md", "w") as report:
    print("# Sales, first quarter\n", file=report)
    print(f"Total revenue: {sum(int(row['revenue']) for row in rows)}", file=report)
    print(f"Best month: {best['region']} in {best['month']}", file=report)
print("wrote report.md")

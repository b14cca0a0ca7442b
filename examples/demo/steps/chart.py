"""Draws revenue by month as a PNG, with nothing but the standard library."""

import csv
import struct
import zlib

WIDTH, HEIGHT, MARGIN, BAR = 640, 280, 30, 48
PAPER, AXIS = b"\xff\xff\xff", b"\xc8\xcc\xd2"
INKS = {"north": b"\x2f\x6f\xde", "south": b"\xe8\x9b\x2c", "west": b"\x2a\x9d\x7a"}

with open("sales.csv") as sales:
    rows = list(csv.DictReader(sales))
highest = max(int(row["revenue"]) for row in rows)
pixels = [[PAPER] * WIDTH for _ in range(HEIGHT)]
pixels[HEIGHT - MARGIN][MARGIN:-MARGIN] = [AXIS] * (WIDTH - 2 * MARGIN)
for place, row in enumerate(rows):
    left = 2 * MARGIN + place * (BAR + 4) + place // len(INKS) * MARGIN
    top = HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * int(row["revenue"]) // highest
    for line in pixels[top:HEIGHT - MARGIN]:
        line[left:left + BAR] = [INKS[row["region"]]] * BAR


def chunk(body: bytes) -> bytes:
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


with open("/tmp/artifacts/revenue.png", "wb") as image:
    image.write(b"\x89PNG\r\n\x1a\n")
    image.write(chunk(b"IHDR" + struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0)))
    image.write(chunk(b"IDAT" + zlib.compress(b"".join(b"\0" + b"".join(line) for line in pixels))))
    image.write(chunk(b"IEND"))
print("revenue by month:", ", ".join(INKS))

"""Checks that every C file includes only what include-order.txt puts below it."""

import dataclasses
import pathlib
import re
import sys
from collections.abc import Iterator

ORDER = pathlib.Path("scripts/include-order.txt")


@dataclasses.dataclass(frozen=True)
class Layer:
    module: str
    name: str
    depth: int

    def holds(self, path: str) -> bool:
        if self.name.endswith(".*"):
            return path.rpartition(".")[0] == f"{self.module}/{self.name[:-2]}"
        return path.startswith(f"{self.module}/{'' if self.name == '.' else self.name + '/'}")


class Order:
    def __init__(self, text: str) -> None:
        self.others: dict[str, list[str]] = {}
        self.layers: list[Layer] = []
        module = ""
        for depth, line in enumerate(text.splitlines()):
            if line.startswith(" "):
                self.layers += [Layer(module, name, depth) for name in line.split()]
            elif line and not line.startswith("#"):
                module, _, others = line.partition(":")
                self.others[module] = others.split()

    def layer_of(self, path: str) -> Layer | None:
        around = [layer for layer in self.layers if layer.holds(path)]
        return max(around, key=lambda layer: len(layer.name)) if around else None

    def permits(self, source: Layer, target: Layer | None) -> bool:
        if target is None:
            return False
        if target.module != source.module:
            return target.module in self.others[source.module]
        return target == source or target.depth > source.depth


def faults_of(order: Order, path: pathlib.Path) -> Iterator[str]:
    source = order.layer_of(str(path))
    if source is None:
        yield f"{path}: its folder has no place in {ORDER}"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        # What the build generates has no folder and is no header.
        found = re.match(r'\s*#\s*include\s+"([^"]*\.[ch])"', line)
        if found and (".." in found[1] or not order.permits(source, order.layer_of(found[1]))):
            yield f"{path}:{number}: {found[1]} is not below {source.name} in {ORDER}"


def main() -> int:
    order = Order(ORDER.read_text())
    paths = sorted(path for module in order.others for path in pathlib.Path(module).rglob("*.[ch]"))
    faults = [fault for path in paths for fault in faults_of(order, path)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

"""Writes the manual page or the bash completion from what the program's --help says."""

import pathlib
import re
import subprocess
import sys
from typing import NamedTuple

HERE = pathlib.Path(__file__).parent
COMMAND_LINE = re.compile(r"^  ([a-z-]+(?: [a-z-]+)?) +[A-Z]", re.MULTILINE)
OPTION_LINE = re.compile(r"^  (--[a-z-]+) (\S*) +(.*)$", re.MULTILINE)
ROFF_ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq", "~": r"\(ti"}


class Option(NamedTuple):
    name: str
    value: str  # empty for a switch
    help: str


class Command(NamedTuple):
    name: str
    usage: str
    paragraphs: list[str]
    options: list[Option]


Groups = dict[str, list[Command]]


def ask(program: str, *arguments: str) -> str:
    return subprocess.check_output([program, *arguments], encoding="utf-8")


def read_command(program: str, name: str) -> Command:
    text = ask(program, *name.split(), "--help")
    usage, *paragraphs = OPTION_LINE.sub("", text).strip().split("\n\n")
    return Command(name, usage.removeprefix(f"Usage: assent {name}"), paragraphs,
                   [Option(*found) for found in OPTION_LINE.findall(text)])


def read_groups(program: str) -> Groups:
    return {block.splitlines()[0]: [read_command(program, name) for name in names]
            for block in ask(program, "--help").split("\n\n")
            if (names := COMMAND_LINE.findall(block))}


def roff(text: str) -> str:
    escaped = "".join(ROFF_ESCAPES.get(character, character) for character in text)
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.MULTILINE)


def manual(groups: Groups) -> str:
    lines = []
    for title, commands in groups.items():
        lines.append(f".SS {roff(title)}")
        for command in commands:
            lines += [".TP 4", rf"\fBassent {roff(command.name)}\fR{roff(command.usage)}",
                      "\n.IP\n".join(map(roff, command.paragraphs))]
            for option in command.options:
                value = rf" \fI{roff(option.value)}\fR" if option.value else ""
                lines += [".RS", ".TP 4", rf"\fB{roff(option.name)}\fR{value}", roff(option.help),
                          ".RE"]
    return (HERE / "man/assent.1.in").read_text().replace("@COMMANDS@", "\n".join(lines))


def completion(groups: Groups) -> str:
    following: dict[str, list[str]] = {}
    for commands in groups.values():
        for command in commands:
            path = "assent"
            for word in command.name.split():
                following.setdefault(path, []).append(word)
                path += f" {word}"
            following[path] = [option.name + ("=" if option.value else "")
                               for option in command.options]
    following["assent"].append("--version")
    rows = [f'    ["{path}"]="{" ".join(dict.fromkeys([*words, "--help"]))}"'
            for path, words in following.items()]
    return (HERE / "completion.bash").read_text().replace("    # @WORDS@", "\n".join(rows))


if __name__ == "__main__":
    write = {"manual": manual, "completion": completion}[sys.argv[1]]
    sys.stdout.write(write(read_groups(sys.argv[2])))

"""Prints the table in docs/figures.md. Name some sections to run only those."""

import importlib
import sys

SECTIONS = (
    "speed",
    "false_alarms",
    "delays",
    "stealth",
    "sequential",
    "live",
    "node",
    "reactor",
    "recordings",
    "public_data",
    "sparse_rig",
    "zones",
    "pairs",
    "ranking",
    "room",
    "campaign",
    "rules",
    "diagnosis",
    "locating",
)


def main(sections: list[str]) -> int:
    if unknown := set(sections) - set(SECTIONS):
        sys.exit(f"unknown section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    missed = False
    print("| What | Target | Measured |\n|---|---|---|")
    for section in sections or SECTIONS:
        for figure in importlib.import_module(section).measure():
            print(
                f"| {figure.what} | {figure.target} | {figure.measured}{'' if figure.met else ' **missed**'} |",
                flush=True,
            )
            missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

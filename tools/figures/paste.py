"""Puts the blocks that figures.py printed into the manual, each in place of the one of the same name."""

import argparse
import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^<!-- figures: (.+?) -->\n.*?^<!-- end of figures -->$", re.MULTILINE | re.DOTALL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="a file with the output of figures.py")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2], help="the source tree")
    options = parser.parse_args()
    if not options.figures.is_file():
        parser.error(f"there is no {options.figures}")
    fresh = {block[1]: block[0] for block in BLOCK.finditer(options.figures.read_text())}
    pages = {page: page.read_text() for page in (options.root / "README.md", *options.root.glob("docs/*.md"))}
    places = {name for text in pages.values() for name in BLOCK.findall(text)}
    if not fresh:
        sys.exit(f"{options.figures} has no figures")
    if unplaced := fresh.keys() - places:
        sys.exit(f"the manual has no place for: {', '.join(sorted(unplaced))}")
    for page, text in pages.items():
        page.write_text(BLOCK.sub(lambda block: fresh.get(block[1], block[0]), text))
    print("Pasted:", ", ".join(sorted(fresh)))
    print("Left as they were:", ", ".join(sorted(places - fresh.keys())) or "none")


if __name__ == "__main__":
    main()

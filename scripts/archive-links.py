"""Leaves no dead link in the pages of an archive. Run it from the project's root, with the archive's folder.

A link to a file that the archive leaves out becomes that file's path. One that is dead in the checkout too is an error.
"""

import os
import re
import sys
from pathlib import Path

LINK = re.compile(r"\[([^\]]*)\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")
FENCED = re.compile(r"(^```.*?^```)", re.MULTILINE | re.DOTALL)

archive = Path(sys.argv[1])
dead: list[str] = []


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def mend(link: re.Match[str], page: Path) -> str:
    text, path, anchor = link.groups()
    target = Path(os.path.normpath(page.parent / path)) if path else page
    if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
        dead.append(f"{page}: dead link {link[0]}")
    if (archive / target).exists():
        return link[0]
    return f"`{target}`" if text.strip("`/") == str(target) else f"{text} (`{target}` in the repository)"


for file in sorted(archive.rglob("*.md")):
    page = file.relative_to(archive)
    parts = FENCED.split(file.read_text())
    parts[::2] = [LINK.sub(lambda link: mend(link, page), prose) for prose in parts[::2]]
    file.write_text("".join(parts))
sys.exit("\n".join(dead) or None)

"""Usage: follow.py PAGE. Does in this folder what the page tells its reader to do.

A block of C is saved under the name in its first line. Each command of a console block must succeed, and
print the lines below it in that order, with any text for `...` and any other lines between them.
"""

import re
import subprocess
import sys
from pathlib import Path


def run(command: str, promised: list[str]) -> None:
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"$ {command}\n{done.stdout}")
    if done.returncode:
        sys.exit(f"'{command}' failed")
    printed = iter(done.stdout.splitlines())
    for line in promised:
        pattern = ".*".join(map(re.escape, line.split("...")))
        if not any(re.fullmatch(pattern, candidate) for candidate in printed):
            sys.exit(f"'{command}' did not print: {line}")


blocks = re.findall(r"^```(\w*)\n(.*?)^```$", Path(sys.argv[1]).read_text(), re.MULTILINE | re.DOTALL)
if not any(language == "console" for language, _ in blocks):
    sys.exit("the page has no commands")
for language, text in blocks:
    if language == "c":
        Path(text.splitlines()[0].removeprefix("// ")).write_text(text)
    elif language == "console":
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, *promised = step.splitlines()
            run(command, promised)
    else:
        sys.exit(f"cannot follow a block of '{language}'")

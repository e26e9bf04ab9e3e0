"""Fails, naming them, if the sources can give kinds of diagnostic that no test mentions."""

import re
import sys
from pathlib import Path

UNREACHABLE = {
    "internal": "it reports a fault in NNM itself",
    "system": "the operating system must refuse the compiler a thread",
    "no-threads": "the operating system must refuse the simulation a thread",
    "version-mismatch": "nnmc always holds the runtime that it compiles for",
    "too-many-synapses": "it takes over four billion synapses",
    "not-connected": "the compiler makes a connection before whatever reads it",
}

# A kind is a hyphenated string, or one word that is the first string given to an error.
HYPHENATED = re.compile(r'"([a-z]+(?:-[a-z]+)+)"')
ONE_WORD = re.compile(r'(?:[eE]rror\([^";]*|\.kind = )"([a-z]+)",')


def text_of(folder: Path, *suffixes: str) -> str:
    # The hyphenated strings of the code generator are LLVM's options.
    files = (path for path in folder.rglob("*") if path.suffix in suffixes and path.parent.name != "codegen")
    return "\n".join(path.read_text(encoding="utf-8") for path in files)


def main(root: Path) -> str | None:
    sources = text_of(root / "compiler", ".cpp", ".h") + text_of(root / "runtime", ".cpp", ".h")
    kinds = {*HYPHENATED.findall(sources), *ONE_WORD.findall(sources)}
    if "unit-mismatch" not in kinds or "misplaced" not in kinds:
        return "the patterns no longer find the kinds"
    lit_tests = text_of(root / "tests" / "lit", ".nnm", ".test")
    # Tests of the interfaces put the status before the kind.
    in_unit_tests = set(re.findall(r'"(?:\d )?([a-z-]+)"', text_of(root / "tests" / "unit", ".cpp")))
    untested = sorted(
        kind for kind in kinds - UNREACHABLE.keys() if f"[{kind}]" not in lit_tests and kind not in in_unit_tests
    )
    return f"no test expects: {', '.join(untested)}" if untested else None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

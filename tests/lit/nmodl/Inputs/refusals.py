"""Each case is the second line of a file, and part of the error that it must get there."""

import subprocess
import sys
from pathlib import Path

HEAD = "NEURON { SUFFIX test } PARAMETER { p = 1 } ASSIGNED { x  row[2] } STATE { a b }\n"
SOLVED = "BREAKPOINT { SOLVE s METHOD sparse } "
DOUBLING = " ".join(f"PROCEDURE f{k}() {{ f{k + 1}() f{k + 1}() }}" for k in range(40))
CASES = [
    *((f"{word} x", f"translate `{word}`") for word in ["WATCH", "FUNCTION_TABLE", "NONLINEAR", "BEFORE", "printf"]),
    ("FUNCTION f() { VERBATIM return 0; ENDVERBATIM }", "translate `VERBATIM`"),
    ("PROCEDURE f() { VERBATIM return 0; ENDVERBATIM x = 1 }", "translate `VERBATIM`"),
    ("INITIAL { x = normrand(0, 1) }", "the function `normrand`"),
    ("NEURON { USEION k WRITE ek }", "`WRITE ek`"),
    ("NEURON { USEION k WRITE kd }", "translate `kd`"),
    ("NEURON { USEION x READ xi VALENCE z }", "`VALENCE` that is a name"),
    ("UNITS { C = (light) (m/s) }", "the unit `light`"),
    ("INITIAL { x = f(v) } FUNCTION f(y) { f = f(y) }", "calls itself"),
    ("INITIAL { row[p] = 1 }", "an index that depends"),
    ("INITIAL { FROM i = 0 TO p { } }", "a loop's limit that depends"),
    ("INITIAL { WHILE (x < p) { x = x + 1 } }", "`WHILE` whose condition"),
    ("INITIAL { SOLVE s STEADYSTATE sparse } DERIVATIVE s { a' = exp(a) }", "does not soon settle"),
    ("BREAKPOINT { if (p) { SOLVE s } } DERIVATIVE s { a' = 1 }", "a step of differential equations here"),
    (SOLVED + "KINETIC s { if (p) { CONSERVE a + b = 1 } }", "only under a condition"),
    (SOLVED + "KINETIC s { CONSERVE a + b = 1 CONSERVE b = 1 }", "this `CONSERVE`"),
    ('INCLUDE "../other.inc"', "outside the file's folder"),
    ('INCLUDE "absent.inc"', "cannot read"),
    ("INITIAL { x = 1 + }", "does not allow `}`"),
    ("INITIAL { x = 1", "ends too soon"),
    ("INITIAL { x = \u22121 }", "no such character"),
    ("COMMENT without an end", "no `ENDCOMMENT`"),
    ("INITIAL { x = roww }", "`roww` is not declared"),
    ("INITIAL { row[2] = 1 }", "has 2 elements"),
    ("INITIAL { x = row }", "is an array"),
    ("INITIAL { x = 1e999 }", "too large or too small"),
    ("INITIAL { a' = 1 }", "belongs in a `DERIVATIVE`"),
    (SOLVED + "DERIVATIVE s { x' = 1 }", "not a `STATE`"),
    (SOLVED, "no block `s`"),
    ("ASSIGNED { p }", "declared twice"),
    ("INITIAL { } INITIAL { }", "defined twice"),
    ("INITIAL { f(1) } PROCEDURE f() { }", "takes 0 arguments"),
    ("NET_RECEIVE(w) { }", "belongs in a `POINT_PROCESS`"),
    ("INITIAL { SOLVE s } LINEAR s { ~ a + b = 1 }", "1 equations for 2 states"),
    ("INITIAL { SOLVE s } LINEAR s { ~ a + b = 1 ~ 2*a + 2*b = 3 }", "no single solution"),
    ('INCLUDE "case.mod"', "at most 16 times"),
    ("ASSIGNED { long[100000] }", "from 1 to 1000"),
    ("INITIAL { WHILE (1) { } }", "too large once"),
    ("INITIAL { FROM i = 0 TO 1 BY 0 { } }", "too large once"),
    ("INITIAL { f0() } PROCEDURE f40() { } " + DOUBLING, "too large once"),
    ("INITIAL { FROM i = 0 TO 9999 { x = x*p + 1 } }", "chain of more than"),
    ("INITIAL { x = " + "(" * 5000 + "1" + ")" * 5000 + " }", "nested more than"),
    ("INITIAL { x = " + "-" * 5000 + "1 }", "at most 1000 operators"),
    ("INITIAL { x = " + "p^" * 5000 + "1 }", "at most 1000 operators"),
]

path = Path(sys.argv[1]) / "case.mod"
path.parent.mkdir(exist_ok=True)
faults = []
for line, wanted in CASES:
    path.write_text(HEAD + line + "\n", "utf-8")
    result = subprocess.run(["nnmc", "import", path], capture_output=True, text=True, check=False)
    error = result.stderr.partition("\n")[0]
    if result.returncode != 1 or result.stdout or "case.mod:2:" not in error or wanted not in error:
        faults.append(f"{line[:80]}: status {result.returncode}, {error}")
sys.exit("\n".join(faults) or 0)

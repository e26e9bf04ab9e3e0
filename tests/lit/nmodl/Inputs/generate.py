"""Writes mechanisms, and a model that asserts the values that the same code has in Python."""

import math
import random
import sys
from pathlib import Path

# Some are NNM's keywords or units, and some look like the names that the translation makes.
GLOBALS = ["a", "a_2", "p_", "on", "rate", "ms", "s", "step"]


class Writer:
    """Each method gives a pair of texts: NMODL's, and Python's with `G` for the globals."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.locals, self.functions = [], []

    def variable(self, pool):
        name = self.random.choice(pool + self.locals)
        return name, f"l_{name}" if name in self.locals else f"G['{name}']"

    def operand(self, depth):
        kind = self.random.randrange(8 if depth else 3)
        if kind == 0:
            return (self.random.choice(["0", "1", "2", ".5", "3.", "1e-1"]),) * 2
        if kind < 3:
            return self.variable([*GLOBALS, "p", "v"])
        mod, python = self.sum(depth - 1)
        if kind == 3:
            other = self.sum(depth - 1)
            sign = self.random.choice(["<", ">=", "&&", "||"])
            word = {"&&": "and", "||": "or"}.get(sign, sign)
            return f"({mod} {sign} {other[0]})", f"bool({python} {word} {other[1]})"
        if kind == 4:
            return f"-cos({mod})^2", f"-math.cos({python})**2"
        if kind == 5:
            return f"({mod})/(2 + sin(p))/2", f"({python})/(2 + math.sin(G['p']))/2"
        name = self.random.choice(self.functions) if self.functions else "tanh"
        return f"{name}({mod})", f"{name}({python})"

    def sum(self, depth):
        mod, python = self.operand(depth)
        for _ in range(self.random.randrange(3)):
            sign, other = self.random.choice("+-*"), self.operand(depth)
            mod, python = f"{mod} {sign} {other[0]}", f"{python} {sign} {other[1]}"
        return mod, python

    def statements(self, count, depth, targets):
        mod, python = [], []
        for _ in range(count):
            kind = self.random.randrange(5 if depth else 1)
            if kind < 3:
                target, value = self.variable(targets), self.sum(1)
                mod.append(f"{target[0]} = sin({value[0]})")
                python.append(f"{target[1]} = math.sin({value[1]})")
                continue
            first, second = (self.statements(2, depth - 1, targets) for _ in range(2))
            if kind == 3:
                left, right = self.sum(0), self.sum(0)
                mod.append(f"if ({left[0]} > {right[0]} + 0.0123) {{ {first[0]} }} else {{ {second[0]} }}")
                python += [f"if {left[1]} > {right[1]} + 0.0123:", *first[1], "else:", *second[1]]
            else:
                mod.append(f"FROM i = 1 TO 2 {{ {first[0]} }}")
                python += ["for _ in range(2):", *first[1]]
        return "\n".join(mod), [f" {line}" for line in python]

    def mechanism(self, name):
        mod = f"NEURON {{ SUFFIX {name} RANGE {', '.join(GLOBALS)} }}\nPARAMETER {{ p = 0.7 (mV/s) }}\n"
        python = []
        self.locals = ["x", "a"]
        for function in ["f", "abs"]:
            body, result = self.statements(self.random.randrange(3), 1, []), self.sum(1)
            mod += f"FUNCTION {function}(x) {{ LOCAL a\na = 1\n{body[0]}\n{function} = {result[0]} }}\n"
            python += [f"def {function}(l_x):", " l_a = 1", *body[1], f" return {result[1]}"]
            self.functions.append(function)
        self.locals = ["y"]
        for block, function in [("INITIAL", "initial"), ("PROCEDURE advance()", "advance")]:
            body = self.statements(4, 2, GLOBALS)
            mod += f"{block} {{ LOCAL y\ny = 2\n{body[0]} }}\n"
            python += [f"def {function}():", " l_y = 2", *body[1]]
        kept = "\n".join(f"kept_{each} = {each}" for each in GLOBALS)
        mod += f"STATE {{ kept_{' kept_'.join(GLOBALS)} }}\nBREAKPOINT {{ SOLVE advance\n{kept} }}\n"
        return mod, "\n".join(python)


folder, count = Path(sys.argv[1]), int(sys.argv[2])
folder.mkdir(exist_ok=True)
names = [f"generated{seed}" for seed in range(count)]
lines = [f'import "{name}.mod"' for name in names]
lines.append(
    f"neuron Cell {{ compartment soma = sphere(10 um); membrane(v_init = -1.3 mV); insert {', '.join(names)} }}"
)
lines += ["population cell: Cell[1]", "step 3"]
for seed, name in enumerate(names):
    text, code = Writer(seed).mechanism(name)
    (folder / f"{name}.mod").write_text(text)
    values = dict.fromkeys(GLOBALS, 0) | {"p": 0.7, "v": -1.3}
    exec(f"{code}\ninitial()\nfor _ in range(3): advance()", {"G": values, "math": math, "tanh": math.tanh})
    lines += [f"assert abs(cell[0].{name}.kept_{each} - {values[each]!r}) < 1e-9" for each in GLOBALS]
(folder / "model.nnm").write_text("\n".join(lines) + "\n")

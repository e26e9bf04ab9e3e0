"""Put NMODL files under the same voltage clamp in NNM and in NEURON, and print how far apart they come out.

The error of a file is the largest difference in its current, its concentrations and, unless it takes events, its
states, as a share of that trace's largest value. NEURON's tables are off, and a parameter that defaults to 0 is set, so
that no mechanism passes by doing nothing.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cable_peers import environment
from neuron import h, load_mechanisms
from numpy.typing import NDArray
from simulators import BENCHMARKS, ROOT, RunError, output_of

DT_MS = 0.005
LEVELS_MV, LEVEL_MS = [-80, -20, 30, -55, -100, 0], 20
EVENTS_MS, WEIGHT = [[25, 27, 61], [30, 90]], 0.002
SIDE_UM, SERIES_MOHM, CELSIUS = 10, 0.001, 24
IN_PLACE_OF_ZERO = 7
LARGEST_ERROR = 0.001
LEAST_CURRENT_NA = 1e-8  # Below this, a current is rounding in the clamp.
DRIVERS = BENCHMARKS / "mod" / "drivers"
ARBORS_FUNCTIONS = {
    "exprelr": "FUNCTION exprelr(x) { if (fabs(x) < 1e-7) { exprelr = 1 - x/2 } else { exprelr = x/(exp(x) - 1) } }",
    "max": "FUNCTION max(a, b) { if (a > b) { max = a } else { max = b } }",
    "min": "FUNCTION min(a, b) { if (a < b) { min = a } else { min = b } }",
}

Traces = dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Mechanism:
    """A file, and what `nnmc import` makes of it."""

    path: Path
    text: str
    suffix: str  # In NEURON, where the names of all the files must differ.

    @property
    def name(self) -> str:
        """Return the channel's."""
        return str(re.findall(r"^channel (\w+)", self.text, re.MULTILINE)[0])

    @property
    def is_point(self) -> bool:
        """Say whether it is a point process."""
        return "`at` a point" in self.text

    @property
    def takes_events(self) -> bool:
        """Say whether it has NET_RECEIVE."""
        return "Send spikes to" in self.text or "Connect to it" in self.text

    def members(self, pattern: str) -> list[Any]:
        """Find lines of the channel."""
        return re.findall(rf"^ +{pattern}", self.text.split("\nsynapse ")[0], re.MULTILINE)

    @property
    def settings(self) -> list[tuple[str, int, str]]:
        """Return the name, the new value and the unit of each parameter that defaults to 0."""
        zeros = self.members(r"param (\w+)(?:: 1)? = 0(?: ([^ #\n]+)|$|  #)")
        return [(name, IN_PLACE_OF_ZERO + index, unit) for index, (name, unit) in enumerate(zeros)]

    @property
    def concentrations(self) -> list[tuple[str, str]]:
        """Return the ion and the side of each that it changes."""
        return sorted(set(self.members(r"(\w+)\.(inside|outside)'? = ")))

    @property
    def drivers(self) -> list[str]:
        """Return the other mechanisms that it needs to show what it does."""
        return ["Influx"] if self.concentrations else ["RisingCalcium"] if "ca.inside" in self.text else []


def hoist_locals(found: re.Match[str]) -> str:
    """Put a block's LOCAL line first."""
    return f"{{{found[3]}\n{found[2]}" if found[2].strip() and "LOCAL" not in found[2] else found[0]


def copy_for_neuron(mechanism: Mechanism) -> str:
    """Rename it, and put what is particular to Arbor's dialect in NEURON's."""
    text = mechanism.path.read_text("latin-1")
    text = re.sub(r"\bCOMMENT\b.*?ENDCOMMENT|^TITLE[^\n]*|REPRESENTS \S+|[:?][^\n]*", "", text, flags=re.S | re.M)
    text, is_named = re.subn(r"\b(SUFFIX|POINT_PROCESS)\s+\w+", rf"\1 {mechanism.suffix}", text)
    if not is_named:
        text = re.sub(r"\bNEURON\s*\{", f"NEURON {{ SUFFIX {mechanism.suffix}", text)
    text = re.sub(r'INCLUDE\s*"(.*)"', lambda found: (mechanism.path.parent / found[1]).read_text("latin-1"), text)
    text = re.sub(r"(\{)([^{}]*?)(\bLOCAL[^\n]*)", hoist_locals, text)
    text = re.sub(r"\(ms\)\s*=\s*\(milliseconds\)|\(MOhm\)\s*=.*| \(\)", "", text)
    if "KINETIC" not in text:
        text = text.replace("METHOD sparse", "METHOD derivimplicit")
    for name, definition in ARBORS_FUNCTIONS.items():
        if re.search(rf"\b{name}\(", text) and not re.search(rf"FUNCTION\s+{name}\b", text):
            text += f"\n{definition}\n"
    return text


def compile_for_neuron(mechanisms: list[Mechanism], folder: Path) -> dict[Path, str]:
    """Compile all that NEURON accepts. Return its complaint about each of the others."""
    sources, refused = folder / "mod", {}
    home = Path(h.neuronhome())
    translator = home.parent.parent / "bin" / "nocmodl"
    variables = environment() | {"MODLUNIT": str(home / "lib" / "nrnunits.lib")}
    shutil.copytree(DRIVERS, sources, dirs_exist_ok=True)
    for mechanism in mechanisms:
        draft, copy = folder / f"{mechanism.suffix}.mod", sources / f"{mechanism.suffix}.mod"
        draft.write_text(text := copy_for_neuron(mechanism))
        result = subprocess.run([translator, draft], capture_output=True, text=True, env=variables, check=False)
        # Arbor needs no declarations for what the NEURON block lists.
        if undeclared := re.findall(r"Warning: (\w+) undefined", result.stderr):
            text = f"ASSIGNED {{ {' '.join(undeclared)} }}\n{text}"
        if result.returncode != 0:
            refused[mechanism.path] = " ".join(result.stderr.split())[-160:]
        elif not copy.exists() or copy.read_text() != text:
            copy.write_text(text)
    output_of(["nrnivmodl", "-incflags", "-O0", "mod"], environment(), folder)
    load_mechanisms(str(folder))
    return refused


def with_current(traces: Traces) -> Traces:
    """Put the membrane's current in nA, less the capacitor's, in the voltage's place."""
    v = traces.pop("v")
    command = np.repeat(LEVELS_MV, round(LEVEL_MS / DT_MS))
    capacitance_nf = np.pi * SIDE_UM**2 * 1e-5
    current = (command - v[1:]) / SERIES_MOHM - capacitance_nf * np.diff(v) / DT_MS
    # In the step of a jump, the rounding of the clamp's slope in NEURON swamps a small current.
    return traces | {"current": current[np.diff(command, prepend=command[0]) == 0]}


def run_neuron(mechanism: Mechanism) -> Traces:
    """Record the voltage, and all else that is compared, under NNM's names."""
    soma = h.Section()
    soma.L = soma.diam = SIDE_UM
    segment = soma(0.5)
    for name in mechanism.drivers + ([] if mechanism.is_point else [mechanism.suffix]):
        soma.insert(name)
    own = getattr(h, mechanism.suffix)(segment) if mechanism.is_point else getattr(segment, mechanism.suffix)
    if hasattr(h, f"usetable_{mechanism.suffix}"):
        setattr(h, f"usetable_{mechanism.suffix}", 0)
    for name, value, _ in mechanism.settings:
        if hasattr(own, name):
            setattr(own, name, value)
        else:
            setattr(h, f"{name}_{mechanism.suffix}", value)
    places = {"v": segment._ref_v}
    for ion, side in mechanism.concentrations:
        places[f"{ion}.{side}"] = getattr(segment, f"_ref_{ion}{side[0]}")
    # At the time of an event, NEURON samples a state before the jump and NNM after it.
    for name in [] if mechanism.takes_events else mechanism.members(r"(\w+)' = "):
        array, index = re.findall(r"(.*?)(?:_(\d+))?$", name)[0]
        reference = f"_ref_{name}" if hasattr(own, name) else f"_ref_{array}"
        places[f"it.{name}"] = getattr(own, reference) if hasattr(own, name) else getattr(own, reference)[int(index)]
    vectors = {name: h.Vector().record(place) for name, place in places.items()}
    clamp = h.SEClamp(segment)
    clamp.dur1, clamp.rs = 1e9, SERIES_MOHM
    links = [h.NetCon(None, own, 0, 0, WEIGHT) for _ in EVENTS_MS if mechanism.takes_events]
    h.dt, h.celsius = DT_MS, CELSIUS
    h.finitialize(LEVELS_MV[0])
    for link, times in zip(links, EVENTS_MS, strict=False):
        for time in times:
            link.event(time)
    for clamp.amp1 in LEVELS_MV:
        for _ in range(round(LEVEL_MS / DT_MS)):
            h.fadvance()
    return {name: np.array(vector) for name, vector in vectors.items()}


def model_text(mechanism: Mechanism, names: list[str]) -> str:
    """Write the same experiment in NNM."""
    settings = ", ".join(f"{name} = {value} {unit}" for name, value, unit in mechanism.settings)
    lines = [f'import "{path}"' for path in [mechanism.path.resolve(), *sorted(DRIVERS.iterdir())]]
    lines += [
        f"dt {DT_MS} ms",
        "neuron Cell {",
        f"compartment soma = cylinder(length = {SIDE_UM} um, diameter = {SIDE_UM} um, segments = 1)",
        f"membrane(v_init = {LEVELS_MV[0]} mV, temperature = {CELSIUS} degC)",
        f"insert it = {mechanism.name}({settings}) {'at' if mechanism.is_point else 'in'} soma",
        *(f"insert {driver}" for driver in mechanism.drivers),
        f"insert clamp = VoltageClamp(r_series = {SERIES_MOHM} Mohm) at soma",
        "}",
        "population cell: Cell[1]",
    ]
    times = [time for each in EVENTS_MS for time in each]
    indices = [index for index, each in enumerate(EVENTS_MS) for _ in each]
    lines.append(f"population source: Replay[{len(EVENTS_MS)}] {{ times = {times} * ms; indices = {indices} }}")
    for weight in re.findall(r"Send spikes to `(\w+)`", mechanism.text):
        unit = mechanism.members(rf"state {weight}(?:: 1)? = 0 ?([^ #\n]*)")[0]
        lines.append(f"connect source -> cell.it.{weight} {{ w = {WEIGHT} {unit} }}")
    for synapse in re.findall(r"`via (\w+)`", mechanism.text):
        unit = "".join(re.findall(r" = w / 1 (\S+)", mechanism.text))
        lines.append(f"connect source -> cell.it {{ via {synapse}; w = {WEIGHT} {unit} }}")
    lines += [f"record trace_{index} = cell.soma.{name}" for index, name in enumerate(names)]
    lines.append(f"for level in {LEVELS_MV} * mV {{ cell.clamp.command = level; run {LEVEL_MS} ms }}")
    return "\n".join(lines) + "\n"


def run_nnm(nnmc: Path, mechanism: Mechanism, names: list[str], folder: Path) -> Traces:
    """Record the same."""
    model, out = folder / f"{mechanism.suffix}.nnm", folder / "results"
    model.write_text(model_text(mechanism, names))
    output_of([nnmc, "run", model, "--quiet", "--overwrite", "--out", out, "--threads", 1])
    return {
        name: np.loadtxt(out / f"trace_{index}.csv", delimiter=",", skiprows=1)[:, 1]
        for index, name in enumerate(names)
    }


def compare(nnmc: Path, mechanism: Mechanism, folder: Path) -> tuple[float, str]:
    """Return the largest error, and the trace that has it."""
    theirs = run_neuron(mechanism)
    ours = with_current(run_nnm(nnmc, mechanism, list(theirs), folder))
    theirs = with_current(theirs)
    peaks = {name: np.abs(trace).max() for name, trace in theirs.items()}
    if peaks["current"] < LEAST_CURRENT_NA:
        del peaks["current"]
    errors = [(np.abs(ours[name] - theirs[name]).max() / peak, name) for name, peak in peaks.items() if peak != 0]
    return max(errors, key=lambda error: np.nan_to_num(error[0], nan=np.inf), default=(np.nan, "nothing moved"))


def survey(nnmc: Path, paths: list[Path], folder: Path) -> bool:
    """Print a line for each file, and the totals. Return whether all that were compared agree."""
    mechanisms = []
    for index, path in enumerate(paths):
        result = subprocess.run([nnmc, "import", path], capture_output=True, text=True, errors="replace", check=False)
        if result.returncode == 0:
            mechanisms.append(Mechanism(path, result.stdout, f"file{index}"))
        else:
            print(f"refused   {result.stderr.splitlines()[0]}")
    refused = compile_for_neuron(mechanisms, folder)
    errors = []
    for mechanism in mechanisms:
        if mechanism.path in refused:
            print(f"unchecked {mechanism.path}: NEURON refuses it: {refused[mechanism.path]}")
            continue
        try:
            error, trace = compare(nnmc, mechanism, folder)
        except (RunError, RuntimeError) as failure:
            error, trace = np.nan, str(failure)
        errors.append(error)
        print(f"{'agrees ' if error <= LARGEST_ERROR else 'DIFFERS'}   {mechanism.path}: {error:.1e} in {trace}")
    agreeing = sum(error <= LARGEST_ERROR for error in errors)
    print(
        f"{len(paths)} files, {len(mechanisms)} imported, {len(errors)} compared, {agreeing} within {LARGEST_ERROR:.1%}"
    )
    return bool(agreeing == len(errors))


def main() -> None:
    """Read the command line, and fail if any file differs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--nnmc", type=Path, default=ROOT / "build" / "bin" / "nnmc")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for NEURON's compiled code, and NNM's models")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="nnm_mod_") as scratch:
        sys.exit(0 if survey(arguments.nnmc, arguments.files, (arguments.keep or Path(scratch)).resolve()) else 1)


if __name__ == "__main__":
    main()

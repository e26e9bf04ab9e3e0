"""Writes the CSV files beside it with NEURON 9.0.2, for the cells of channels_test.cpp.

Each cell has a converged solution, and the RMS errors of NEURON's own fixed steps.
Run it with the Python that `./dev bench` installs under ~/.cache/nnm/peers. The mechanisms are in benchmarks/mod.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from neuron import h, load_mechanisms

HERE = Path(__file__).resolve().parent


def section(length, diameter, segments, leak, densities):
    """Densities are in S/cm^2, and None leaves a mechanism's default."""
    part = h.Section()
    part.L, part.diam, part.nseg, part.Ra = length, diameter, segments, 100
    part.insert("pas")
    part.g_pas, part.e_pas = leak
    for name, g_max in densities.items():
        part.insert(name)
        if g_max is not None:
            setattr(part, f"g_max_{name}", g_max)
    return part


def step(soma, amplitude, start, stop):
    clamp = h.IClamp(soma(0.5))
    clamp.amp, clamp.delay, clamp.dur = amplitude, start, stop - start
    return clamp


def solve(probes, times, advance_to):
    h.finitialize(-65)
    rows = []
    for time in times:
        advance_to(time)
        rows.append([probe() for probe in probes.values()])
    return np.array(rows)


def take_steps_to(time):
    while h.t < time - h.dt / 2:
        h.fadvance()


def save(name, columns, rows):
    np.savetxt(HERE / f"{name}.csv", rows, fmt="%.6g", delimiter=",", header=",".join(columns), comments="")


def write(name, probes, rows, interval):
    times = interval * np.arange(rows + 1)
    h.CVode().active(True)
    h.CVode().atol(1e-10)
    converged = solve(probes, times, h.CVode().solve)
    save(name, ["t_ms", *probes], np.column_stack([times, converged]))

    h.CVode().active(False)
    errors = []
    for second_order in (0, 2):
        for dt in (0.025, 0.005):
            h.secondorder, h.dt = second_order, dt
            errors.append(
                [second_order, dt, *np.sqrt(np.mean((solve(probes, times, take_steps_to) - converged) ** 2, 0))]
            )
    h.secondorder = 0
    save(f"{name}_errors", ["secondorder", "dt_ms", *probes], errors)


def calcium():
    h.celsius = 16
    shared = {"LTypeCalcium": 0.001, "TTypeCalcium": 0.002, "CalciumActivatedPotassium": 0.002, "CalciumPool": None}
    spiking = {"HhSodium": 0.24, "HhPotassium": None, "MTypePotassium": 0.001}
    soma = section(20, 20, 1, (0.0001, -65), shared | spiking)
    dend = section(200, 2, 5, (0.0001, -65), shared | {"ATypePotassium": 0.005, "HCurrent": 0.0002})
    dend.connect(soma(0.5))
    _steps = step(soma, -0.1, 5, 80), step(soma, 0.2, 120, 180)
    probes = {"v_soma_mV": lambda: soma(0.5).v, "v_tip_mV": lambda: dend(0.9).v}
    write("calcium", probes | {"ca_soma_uM": lambda: 1000 * soma(0.5).cai}, 200, 1)


def markov():
    h.celsius = 10
    soma = section(20, 20, 1, (0.0003, -54.3), {"MarkovSodium": None, "HhPotassium": None})
    _step = step(soma, 0.2, 5, 45)
    write("markov", {"v_soma_mV": lambda: soma(0.5).v, "open": lambda: soma(0.5).open_MarkovSodium}, 100, 0.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        mechanisms = HERE.parents[2] / "benchmarks" / "mod"
        subprocess.run([Path(sys.executable).with_name("nrnivmodl"), mechanisms], cwd=scratch, check=True)
        load_mechanisms(scratch)
    calcium()
    markov()

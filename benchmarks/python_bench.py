"""Drive a simulator from Python, and print the time taken as JSON.

`loop` writes 100 currents, takes one step and reads 100 voltages, over and over. `long` runs a model file in NNM.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

CURRENTS_PA = list(np.random.default_rng(1).uniform(0, 1000, (64, 100)))
WARM_UP_STEPS = 100
RING = np.arange(100), (np.arange(100) + 1) % 100

#: Takes steps, and returns the last voltages in mV.
Loop = Callable[[int], Any]


def nnm_loop(precision: Any) -> Loop:
    import nnm

    ring = Path(__file__).parent / "networks" / "ring.nnm"
    simulation = nnm.Simulation(nnm.Model(ring, exposed=["cells.i_dc"], precision=precision, compile_all=True))
    current, voltage = simulation.variable("cells.i_dc", "pA"), simulation.variable("cells.v", "mV")

    def loop(steps: int) -> Any:
        for step in range(steps):
            current.write(CURRENTS_PA[step % 64])
            simulation.step()
            seen = voltage.read()
        return seen

    return loop


def brian2_loop(precision: str) -> Loop:
    """Brian2 calls us at each step of one run, which is far faster than a run for each step."""
    import brian2 as b

    b.prefs.codegen.target = "cython"
    b.prefs.core.default_float_dtype = np.float32 if precision == "f32" else np.float64
    equations = "dv/dt = (-70*mV - v) / (10*ms) + i_dc / (250*pF) : volt (unless refractory)\ni_dc : amp"
    cells = b.NeuronGroup(100, equations, "exact", threshold="v > -55*mV", reset="v = -70*mV", refractory=2 * b.ms)
    cells.v = -70 * b.mV
    ring = b.Synapses(cells, cells, on_pre="v += 1*mV", delay=0.1 * b.ms)
    ring.connect(i=RING[0], j=RING[1])
    amperes = [currents * 1e-12 for currents in CURRENTS_PA]
    step, seen = 0, None

    def exchange() -> None:
        nonlocal step, seen
        seen = cells.v_[:].copy()
        cells.i_dc_[:] = amperes[step % 64]
        step += 1

    network = b.Network(cells, ring, b.NetworkOperation(exchange))

    def loop(steps: int) -> Any:
        nonlocal step
        step = 0
        network.run(steps * b.defaultclock.dt)
        return cells.v_[:] * 1000

    return loop


def nest_loop(precision: str) -> Loop:
    """NEST prepares once, which is far faster than a `Simulate` for each step. It has only doubles."""
    os.environ["PYNEST_QUIET"] = "1"
    import nest

    nest.verbosity = nest.VerbosityLevel.ERROR
    cells = nest.Create("iaf_psc_delta", 100)  # Its defaults are those of `Lif`.
    nest.Connect(RING[0] + 1, RING[1] + 1, "one_to_one", {"weight": np.ones(100), "delay": np.full(100, 0.1)})
    currents = [each.tolist() for each in CURRENTS_PA]

    def loop(steps: int) -> Any:
        with nest.RunManager():
            for step in range(steps):
                cells.set(I_e=currents[step % 64])
                nest.Run(0.1)
                seen = cells.get("V_m")
        return seen

    return loop


def time_loop(arguments: argparse.Namespace) -> dict[str, float]:
    loop = {"nnm": nnm_loop, "brian2": brian2_loop, "nest": nest_loop}[arguments.simulator](arguments.precision)
    loop(WARM_UP_STEPS)
    began = time.perf_counter()
    voltages = loop(arguments.steps)
    return {"simulate_s": (time.perf_counter() - began) / arguments.steps, "mean mV": float(np.mean(voltages))}


def time_long_run(arguments: argparse.Namespace) -> dict[str, float]:
    import nnm

    model = nnm.Model(arguments.model, {"duration": (arguments.duration, "s")}, precision=arguments.precision)
    with tempfile.TemporaryDirectory() as out, nnm.Simulation(model, threads=1, out=out) as simulation:
        began = time.perf_counter()
        reports = simulation.execute()
        return {"simulate_s": time.perf_counter() - began, "rate": reports["rate"].value}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", choices=["f64", "f32"], default="f64")
    commands = parser.add_subparsers(required=True)
    loop, long = commands.add_parser("loop"), commands.add_parser("long")
    loop.add_argument("simulator", choices=["nnm", "brian2", "nest"])
    loop.add_argument("steps", type=int)
    loop.set_defaults(measure=time_loop)
    long.add_argument("model", type=Path)
    long.add_argument("duration", type=float, help="in seconds")
    long.set_defaults(measure=time_long_run)
    arguments = parser.parse_args()
    print(json.dumps(arguments.measure(arguments)))


if __name__ == "__main__":
    main()

"""The cell of networks/fit_cell.nnm in Jaxley. Prints, as JSON, its misfit, the gradient, and how long that takes."""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import jaxley as jx
import numpy as np
from jaxley.channels import HH

DT_MS = 0.025
STEPS_PER_SAMPLE = 4
# The parent, the length and the diameter in um, and the segments.
BRANCHES = [
    (-1, 20, 20, 1),
    (0, 400, 3, 39),
    (1, 300, 1.5, 40),
    (1, 200, 1.5, 40),
    (0, 200, 1.5, 40),
    (0, 150, 1.5, 40),
]
REGIONS = [[0, 4, 5], [1, 2, 3]]
DENSITIES = ["HH_gNa", "HH_gK", "HH_gLeak"]
TRUTH_S_PER_CM2 = np.array([120, 36, 0.3, 60, 18, 0.15]) / 1e3
FIRST_GUESS = [0.3, -0.3, 0.3, -0.3, 0.3, -0.3]


def make_cell() -> Any:
    """Build the cell with its stimulus, its two electrodes and its six trainable densities."""
    cell = jx.Cell(
        [jx.Branch(jx.Compartment(), ncomp=segments) for *_, segments in BRANCHES], [parent for parent, *_ in BRANCHES]
    )
    for number, (_, length, diameter, segments) in enumerate(BRANCHES):
        cell.branch(number).set("length", length / segments)
        cell.branch(number).set("radius", diameter / 2)
    cell.set("axial_resistivity", 100.0)
    cell.set("v", -65.0)
    cell.insert(HH())
    cell.init_states()
    drive_na = np.repeat([0, -0.5, 1], STEPS_PER_SAMPLE * np.array([100, 300, 100]))
    cell.branch(0).comp(0).stimulate(jnp.asarray(drive_na), verbose=False)
    cell.branch(0).comp(0).record(verbose=False)
    cell.branch(2).comp(39).record(verbose=False)
    for number, branches in enumerate(REGIONS):
        cell.branch(branches).add_to_group(f"region{number}")
        for name in DENSITIES:
            getattr(cell, f"region{number}").make_trainable(name, verbose=False)
    return cell


def make_gradient(options: dict[str, Any]) -> Callable[[Any], Any]:
    """Make the true trace, and return the compiled function of the guess that gives the misfit and its gradient."""
    cell = make_cell()

    def trace(guess: Any) -> Any:
        densities = TRUTH_S_PER_CM2 * jnp.exp(guess)
        parameters = [{name: densities[place : place + 1]} for place, name in enumerate(DENSITIES * len(REGIONS))]
        voltages = jx.integrate(cell, parameters, delta_t=DT_MS, **options)
        return voltages[:, STEPS_PER_SAMPLE::STEPS_PER_SAMPLE]

    target = jax.jit(trace)(jnp.zeros(len(FIRST_GUESS)))
    return jax.jit(jax.value_and_grad(lambda guess: jnp.mean((trace(guess) - target) ** 2)))


def main() -> None:
    """Time the first gradient from the end of the imports, and then the quickest of several more."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", choices=["f64", "f32"], default="f64")
    parser.add_argument("--solver", default="jaxley.dhs.cpu")
    parser.add_argument("--checkpoints", type=int, nargs="+", metavar="LENGTH")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", arguments.precision == "f64")

    ends = [time.perf_counter()]
    gradient = make_gradient({"voltage_solver": arguments.solver, "checkpoint_lengths": arguments.checkpoints})
    for _ in range(1 + arguments.repeats):
        loss, slopes = jax.block_until_ready(gradient(jnp.array(FIRST_GUESS)))
        ends.append(time.perf_counter())
    first_s, *later_s = np.diff(ends)
    print(json.dumps({"first_s": first_s, "gradient_s": min(later_s), "loss": float(loss), "slopes": slopes.tolist()}))


if __name__ == "__main__":
    main()

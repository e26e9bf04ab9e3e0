"""Time ANNarchy on one network, with the whole loop inside its generated C++. The last line printed is JSON."""

import argparse
import json
import math
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ANNarchy as ann
import numpy as np
from annarchy_spiking import DT, SPIKING
from annarchy_varied import VARIED

UNITS, PIXELS, SAMPLES = 100, 784, 100
RECURRENT_UNITS = 2000
COMPILER_FLAGS = "-march=native -O3 -ffast-math"

# Gives the figure that shows what the network did.
Summary = Callable[[], dict[str, float]]


def learning_layer(network: ann.Network, unit: ann.Neuron, synapse: ann.Synapse) -> Summary:
    """Show samples in turn to a layer of units.

    Each sum and each reduction takes ANNarchy a step, so the pixels remember their last three values,
    and a rule learns from the one that the unit's answer belongs to.
    """
    samples = network.create(ann.TimedArray(np.random.default_rng(1).uniform(0, 1, (SAMPLES, PIXELS)), period=SAMPLES))
    pixel = ann.Neuron(equations=["third = second", "second = first", "first = r", "r = sum(exc)"])
    pixels = network.create(PIXELS, pixel)
    network.connect(samples, pixels, "exc").one_to_one(1.0)
    units = network.create(UNITS, unit)
    if "place" in units.attributes:
        units.place = np.arange(UNITS, dtype=float)
    field = network.connect(pixels, units, "exc", synapse)
    field.all_to_all(ann.Uniform(0, 0.01), storage_format="lil")  # Faster than "dense" when weights change.
    return lambda: {"w_mean": float(np.mean(field.w))}


def oja(network: ann.Network) -> Summary:
    """Linear units that learn by Oja's rule."""
    synapse = ann.Synapse(equations="w += 0.0001 * post.r * (pre.first - post.r * w)")
    return learning_layer(network, ann.Neuron(equations="r = sum(exc)"), synapse)


def kohonen(network: ann.Network) -> Summary:
    """A map of 10 by 10 units. `r` is a unit's share of the step towards the sample."""
    unit = ann.Neuron(
        parameters={"place": ann.Parameter(0.0, locality="local")},
        equations=[
            "winner = max(claim)",
            "down = floor((place + 0.5) / 10) - floor((winner + 0.5) / 10)",
            "across = place - winner - 10 * down",
            "r = 0.05 * exp(-(down * down + across * across) / 8)",
            "claim = if distance <= min(distance): place else: 0.0",
            "distance = sum(exc)",
        ],
    )
    synapse = ann.Synapse(equations="w += post.r * (pre.third - w)", psp="(pre.r - w) * (pre.r - w)")
    return learning_layer(network, unit, synapse)


def recurrent(density: float, network: ann.Network) -> Summary:
    """A chaotic network of tanh units."""
    units = network.create(RECURRENT_UNITS, ann.Neuron(equations=["10 * dx/dt = sum(exc) - x", "r = tanh(x)"]))
    units.x = ann.Uniform(-1, 1)
    weights = ann.Normal(0, 1.5 / math.sqrt(density * RECURRENT_UNITS))
    loop = network.connect(units, units, "exc")
    if density == 1:
        loop.all_to_all(weights, allow_self_connections=True, storage_format="dense")
    else:
        loop.fixed_probability(density, weights, allow_self_connections=True, storage_format="csr")
    return lambda: {"r_std": float(np.std(units.r))}


RATE_CODED: dict[str, Callable[[ann.Network], Summary]] = {
    "oja": oja,
    "kohonen": kohonen,
    "rate_dense": partial(recurrent, 1),
    "rate_sparse": partial(recurrent, 0.1),
}


def record_spikes(build: Callable[[ann.Network], Any], network: ann.Network) -> Summary:
    """Make a spiking network, and record it."""
    cells = build(network)
    monitor = network.monitor(cells, "spike")
    return lambda: {"rate": 1000 * sum(map(len, monitor.get("spike").values())) / cells.size / network.time}


def main() -> None:
    """Compile and run one network."""
    workloads = RATE_CODED | {name: partial(record_spikes, build) for name, build in (SPIKING | VARIED).items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=workloads)
    parser.add_argument("--duration", type=float, required=True, help="model seconds, or steps of rate units")
    parser.add_argument("--threads", type=int, default=1, metavar="N")
    parser.add_argument("--precision", choices=["f64", "f32"], default="f64")
    parser.add_argument("--folder", type=Path, required=True, help="where to compile, or to find what was compiled")
    arguments, sys.argv[1:] = parser.parse_args(), []  # ANNarchy reads the command line too.

    is_spiking = arguments.workload not in RATE_CODED
    network = ann.Network(dt=DT if is_spiking else 1.0, seed=1)
    dtype = ann.float32 if arguments.precision == "f32" else ann.float64
    network.config(num_threads=arguments.threads, dtype=dtype, disable_parallel_rng=arguments.threads == 1)
    summary = workloads[arguments.workload](network)
    os.chdir(arguments.folder)
    network.compile(compiler_flags=COMPILER_FLAGS, silent=True)
    if arguments.workload == "brunel_reward":
        network.get_projections()[-1].enable_learning(period=10.0)
    began = time.perf_counter()
    network.simulate(arguments.duration * (1000 if is_spiking else 1))
    simulate_s = time.perf_counter() - began
    print(json.dumps({"simulate_s": simulate_s, **summary()}))


if __name__ == "__main__":
    main()

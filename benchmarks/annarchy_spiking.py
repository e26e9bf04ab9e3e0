"""The standard spiking networks in ANNarchy, in ms and mV.

Its Euler step is the one that vectorises, so an exact step is written as Euler's with other coefficients. Only
variables whose names begin with `g_` go on changing while a cell is refractory.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import ANNarchy as ann

DT = 0.1


def storage(network: ann.Network, delay: float) -> dict[str, object]:
    """Give the format that ANNarchy itself chooses for speed, or its default where threads do not allow that one."""
    if delay > DT and network._get_config("num_threads") > 1:
        return {"delays": delay}
    return {"delays": delay, "storage_format": "csr", "storage_order": "pre_to_post"}


def pace(tau: float) -> float:
    """Return the rate at which a step of Euler's method decays as much as the exact solution."""
    return -math.expm1(-DT / tau) / DT


def sparse_network(network: ann.Network, neuron: ann.Neuron, weights: tuple[float, float], delay: float) -> Any:
    """Wire 3,200 excitatory and 800 inhibitory cells with probability 0.02."""
    cells = network.create(4000, neuron)
    cells.v = ann.Uniform(-60, -50)
    for sources, target, weight in ((cells[:3200], "exc", weights[0]), (cells[3200:], "inh", weights[1])):
        network.connect(sources, cells, target).fixed_probability(0.02, weight, **storage(network, delay))
    return cells


def cuba(network: ann.Network) -> Any:
    """Integrate-and-fire cells with exponential synaptic currents."""
    excite, inhibit = ((pace(20) - pace(tau)) * tau / (tau - 20) for tau in (5, 10))
    equations = [
        f"dv/dt = {pace(20)} * (-49 - v) + {excite} * g_exc + {inhibit} * g_inh",
        f"dg_exc/dt = -{pace(5)} * g_exc",
        f"dg_inh/dt = -{pace(10)} * g_inh",
    ]
    neuron = ann.Neuron(equations=equations, spike="v > -50", reset="v = -60", refractory=5.0)
    return sparse_network(network, neuron, (1.62, -9.0), DT)


def coba(network: ann.Network) -> Any:
    """Integrate-and-fire cells with synaptic conductances and a constant drive."""
    equations = [
        "dv/dt = 0.05 * (-40 - v - g_exc * v + g_inh * (-80 - v))",
        "dg_exc/dt = -0.2 * g_exc",
        "dg_inh/dt = -0.1 * g_inh",
    ]
    neuron = ann.Neuron(equations=equations, spike="v > -50", reset="v = -60", refractory=5.0)
    return sparse_network(network, neuron, (0.4, 5.1), 0.8)


def cobahh(network: ann.Network) -> Any:
    """Traub-Miles cells. ANNarchy's own refractory period would stop their equations, so they count it down."""
    linear = [
        "dv/dt = drive - leak * v",
        *(f"d{gate}/dt = open_{gate} - rate_{gate} * {gate}" for gate in "mhn"),
    ]
    equations = [
        "open_m = 0.32 * (-50 - v) / (exp((-50 - v) / 4) - 1)",
        "rate_m = open_m + 0.28 * (v + 23) / (exp((v + 23) / 5) - 1)",
        "open_h = 0.128 * exp((-46 - v) / 18)",
        "rate_h = open_h + 4 / (1 + exp((-23 - v) / 5))",
        "open_n = 0.032 * (-48 - v) / (exp((-48 - v) / 5) - 1)",
        "rate_n = open_n + 0.5 * exp((-53 - v) / 40)",
        "leak = (10 + 20000 * m * m * m * h + 6000 * n * n * n * n + g_exc + g_inh) / 200",
        "drive = (-600 + 1000000 * m * m * m * h - 540000 * n * n * n * n - 80 * g_inh) / 200",
        "wait = wait - 1",
        *(ann.Variable(equation, method="exponential") for equation in linear),
        f"dg_exc/dt = -{pace(5)} * g_exc",
        f"dg_inh/dt = -{pace(10)} * g_inh",
    ]
    neuron = ann.Neuron(equations=equations, spike="(v > -20) and (wait < 0)", reset="wait = 30")
    cells = sparse_network(network, neuron, (6.0, 67.0), DT)
    cells.v, cells.g_exc, cells.g_inh = ann.Normal(-65, 5), ann.Normal(40, 15), ann.Normal(200, 120)
    return cells


def poisson_count(mean: float) -> str:
    """Return a count from the one uniform number `luck`, which is quicker than ANNarchy's `Binomial`."""
    bounds = itertools.accumulate(math.exp(-mean) * mean**count / math.factorial(count) for count in itertools.count())
    likely = itertools.takewhile(lambda bound: bound < 1 - 1e-6, bounds)
    return " + ".join(f"ite(luck > {bound}, 1.0, 0.0)" for bound in likely)


@dataclass(frozen=True)
class Rule:
    """What the synapses between excitatory cells do. The traces are on the cells, and map names to time constants."""

    on_pre: str
    on_post: str
    traces: dict[str, float]
    jump: str = "1"
    every_10_ms: tuple[Any, ...] = ()


PAIRS = Rule("w -= 0.000202 * w * post.g_trace", "w += 0.0001 * (0.3 - w) * pre.g_trace", {"g_trace": 20})
TRIPLETS = Rule(
    "w = clip(w - 0.3 * post.g_y * (7e-6 + 2.3e-7 * pre.g_slow_x), 0.0, 0.3)",
    "w = clip(w + 0.3 * pre.g_x * (5e-13 + 6.2e-6 * post.g_slow_y), 0.0, 0.3)",
    {"g_x": 16.8, "g_slow_x": 101, "g_y": 33.7, "g_slow_y": 125},
)
# The eligibility and the trace are kept times exp(t / 1 s), so that no synapse needs an exponential of its own.
REWARD = Rule(
    "c -= 1.5 * post.g_trace",
    "c += pre.g_trace",
    {"g_trace": 1 / (1 / 20 - 1 / 1000)},
    "exp(t / 1000.0)",
    (
        # Here ANNarchy's `t` is too large by the 100 steps of the interval.
        ann.Variable("gain = 3e-6 * exp(-0.00006 * t)", locality="global"),
        "c = c",
        "w = clip(w + gain * c, 0.0, 0.3)",
    ),
)


def brunel_network(rule: Rule | None, network: ann.Network) -> Any:
    """Brunel's network."""
    equations = [
        "luck = Uniform(0.0, 1.0)",
        f"events = {poisson_count(2)}",
        f"dv/dt = -{pace(20)} * v + {1 / DT} * (g_exc + 0.1 * events)",
    ]
    reset = ["v = 10"]
    if rule:
        equations += [f"d{trace}/dt = -{pace(tau)} * {trace}" for trace, tau in rule.traces.items()]
        reset += [f"{trace} += {rule.jump}" for trace in rule.traces]
    cells = network.create(12500, ann.Neuron(equations=equations, spike="v > 20", reset=reset, refractory=2.0))
    cells.v = ann.Uniform(0, 20)
    excitatory, inhibitory = cells[:10000], cells[10000:]
    static_targets = inhibitory if rule else cells
    network.connect(excitatory, static_targets, "exc").fixed_number_pre(1000, 0.1, **storage(network, 1.5))
    network.connect(inhibitory, cells, "exc").fixed_number_pre(250, -0.5, **storage(network, 1.5))
    if rule:
        synapse = ann.Synapse(
            equations=list(rule.every_10_ms), pre_spike=["g_target += w", rule.on_pre], post_spike=[rule.on_post]
        )
        network.connect(excitatory, excitatory, "exc", synapse).fixed_number_pre(1000, 0.1, **storage(network, 1.5))
    return cells


def tiny(network: ann.Network) -> Any:
    """One cell whose 1,000 Poisson inputs compete through additive STDP."""
    equations = ["dv/dt = 0.1 * (-74 - v - g_exc * v)", "dg_exc/dt = -0.2 * g_exc"]
    cell = network.create(1, ann.Neuron(equations=equations, spike="v > -54", reset="v = -60"))
    cell.v = -60
    rule = ann.Synapse(
        equations=[ann.Variable(f"20 * d{trace}/dt = -{trace}", method="event-driven") for trace in "xy"],
        pre_spike=["g_target += w", "x += 1", "w = clip(w - 0.000105 * y, 0.0, 0.01)"],
        post_spike=["y += 1", "w = clip(w + 0.0001 * x, 0.0, 0.01)"],
    )
    inputs = network.create(ann.PoissonPopulation(1000, rates=15.0))
    network.connect(inputs, cell, "exc", rule).all_to_all(ann.Uniform(0, 0.01))
    return cell


# Each gives the population whose spikes are recorded.
SPIKING: dict[str, Callable[[ann.Network], Any]] = {
    "cuba": cuba,
    "coba": coba,
    "cobahh": cobahh,
    "brunel": partial(brunel_network, None),
    "brunel_stdp": partial(brunel_network, PAIRS),
    "brunel_triplet": partial(brunel_network, TRIPLETS),
    "brunel_reward": partial(brunel_network, REWARD),
    "tiny": tiny,
}

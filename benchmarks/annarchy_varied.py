"""The networks of the folder networks/ in ANNarchy, with the same integration methods, in ms, mV, pA, pF and nS."""

import math
from collections.abc import Callable
from typing import Any

import ANNarchy as ann
import numpy as np
from annarchy_spiking import DT, pace, poisson_count, storage
from scipy import sparse


def adex(network: ann.Network) -> Any:
    """Adaptive exponential cells. A delay for each synapse needs the default format."""
    bounded = "clip(v, -1000.0, 20.0)"
    currents = f"30 * (-70.6 - {bounded}) + 60 * exp(({bounded} + 50.4) / 2) - g_adapt + i_dc"
    equations = [
        f"dv/dt = ({currents} - g_exc * {bounded} + g_inh * (-80 - {bounded})) / 281",
        f"dg_adapt/dt = (4 * ({bounded} + 70.6) - g_adapt) / 144",
        "dg_exc/dt = -g_exc / 3",
        "dg_inh/dt = -g_inh / 8",
    ]
    neuron = ann.Neuron(
        parameters={"i_dc": ann.Parameter(0.0, locality="local")},
        equations=[ann.Variable(equation, method="rk4") for equation in equations],
        spike="v > 20",
        reset=["v = -70.6", "g_adapt += 80.5"],
        refractory=2.5,
    )
    cells = network.create(20000, neuron)
    cells.v, cells.i_dc = ann.Uniform(-70, -50), ann.Uniform(600, 1000)
    for sources, target, weights, longest in (
        (cells[:15000], "exc", (0.5, 1.5), 5.0),
        (cells[15000:], "inh", (2, 6), 2.5),
    ):
        projection = network.connect(sources, cells, target)
        projection.fixed_number_post(300, ann.Uniform(*weights), delays=ann.Uniform(0.4, longest))
    return cells


def join(network: ann.Network, ends: tuple[Any, Any], target: str, pairs: Any, weight: float, delay: float) -> None:
    """Connect pairs of positions among the sources and the targets, with one weight."""
    (pre, post), (sources, targets) = pairs, ends
    shape = sources.size, targets.size
    matrix = sparse.csr_matrix((np.full(len(pre), weight), (pre, post)), shape)
    projection = network.connect(sources, targets, target)
    projection.from_sparse(matrix, **storage(network, delay))


def sheet(network: ann.Network) -> Any:
    """Noisy Izhikevich cells, wired by distance."""
    neuron = ann.Neuron(
        parameters={name: ann.Parameter(0.0, locality="local") for name in "ad"},
        equations=[
            f"kick = Normal(0.0, {3 / math.sqrt(DT)})",
            f"dv/dt = 0.04 * v * v + 5 * v + 143 - u + kick + {1 / DT} * g_exc",
            "du/dt = a * (0.2 * v - u)",
        ],
        spike="v > 30",
        reset=["v = -65", "u += d"],
    )
    cells = network.create(1500, neuron)
    excites = np.arange(1500) < 1200
    cells.v, cells.u, cells.a, cells.d = -65, -13, np.where(excites, 0.02, 0.1), np.where(excites, 8.0, 2.0)
    rng = np.random.default_rng(1)
    places = rng.random((1500, 2))
    for part, weight, delay, peak, reach in ((np.s_[:1200], 0.4, 3.0, 0.6, 0.2), (np.s_[1200:], -1.5, 0.5, 0.9, 0.15)):
        squares = ((places[part, None] - places) ** 2).sum(axis=2)
        pairs = np.nonzero(rng.random(squares.shape) < peak * np.exp(-squares / (2 * reach**2)))
        join(network, (cells[part], cells), "exc", pairs, weight, delay)
    return cells


def alpha_shares(tau_m: Any, tau: float) -> tuple[Any, Any]:
    """Return what a current and its drive add to the voltage in an exact step, divided by the step."""
    gap, decay = 1 / tau - 1 / tau_m, np.exp(-DT / tau_m) / 250 / DT
    first = -np.expm1(-gap * DT) / gap
    return decay * first, decay * math.e / tau * (first - DT * np.exp(-gap * DT)) / gap


def layers(network: ann.Network) -> Any:
    """Four populations of alpha-current cells, as slices of one."""
    kinds = {"exc": 2.0, "inh": 5.0}
    inputs = " + ".join(f"current_{kind} * g_i{kind} + drive_{kind} * g_{kind}" for kind in kinds)
    equations = ["luck = Uniform(0.0, 1.0)", f"dv/dt = leak * (-70 - v) + {inputs}"]
    for kind, tau in kinds.items():
        background = f" + {22 / DT} * ({poisson_count(0.3)})" if kind == "exc" else ""
        equations += [
            f"dg_i{kind}/dt = {math.exp(1 - DT / tau) / tau} * g_{kind} - {pace(tau)} * g_i{kind}",
            f"dg_{kind}/dt = -{pace(tau)} * g_{kind}{background}",
        ]
    rng = np.random.default_rng(1)
    tau_m = rng.uniform(8, 14, 60000)
    values = {"leak": -np.expm1(-DT / tau_m) / DT}
    for kind, tau in kinds.items():
        values[f"current_{kind}"], values[f"drive_{kind}"] = alpha_shares(tau_m, tau)
    parameters = {name: ann.Parameter(0.0, locality="local") for name in values}
    cells = network.create(60000, ann.Neuron(parameters, equations, spike="v > -55", reset="v = -70", refractory=2.0))
    cells.set(values | {"v": rng.uniform(-70, -55, 60000)})
    upper_e, upper_i, lower_e, lower_i = cells[:27000], cells[27000:34000], cells[34000:55000], cells[55000:]
    for sources, targets, total, weight, delay in [
        (upper_e, upper_e, 1350000, 15, 1.2),
        (upper_e, upper_i, 420000, 15, 1.2),
        (upper_i, upper_e, 540000, -45, 0.6),
        (upper_i, upper_i, 140000, -45, 0.6),
        (lower_e, lower_e, 840000, 15, 1.2),
        (lower_e, lower_i, 250000, 15, 1.2),
        (lower_i, lower_e, 420000, -45, 0.6),
        (lower_i, lower_i, 100000, -45, 0.6),
        (upper_e, lower_e, 630000, 15, 2.4),
        (lower_e, upper_i, 140000, 15, 2.4),
    ]:
        pairs = np.divmod(rng.choice(sources.size * targets.size, total, replace=False), targets.size)
        join(network, (sources, targets), "exc" if weight > 0 else "inh", pairs, float(weight), delay)
    return cells


VARIED: dict[str, Callable[[ann.Network], Any]] = {"adex": adex, "sheet": sheet, "layers": layers}

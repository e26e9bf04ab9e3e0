"""The networks of the folder networks/ in Brian2, with the same integration methods."""

from functools import partial

import brian2 as b2
import numpy as np
from brian2 import Hz, ms, pA, pF
from brian2_parts import DELIVERY_SLOT, Indices, Model, dead_time, projection


def adex(_seed: int) -> Model:
    """Adaptive exponential cells, with a weight and a delay for each synapse."""
    cells = b2.NeuronGroup(
        20000,
        """
        dv/dt = (i_leak + i_upswing - i_adapt + i_synaptic + i_dc) / (281*pF) : volt (unless refractory)
        di_adapt/dt = (4*nS * (bounded + 70.6*mV) - i_adapt) / (144*ms) : amp
        dg_e/dt = -g_e / (3*ms) : siemens
        dg_i/dt = -g_i / (8*ms) : siemens
        bounded = clip(v, -1*volt, 20*mV) : volt
        i_leak = 30*nS * (-70.6*mV - bounded) : amp
        i_upswing = 60*pA * exp((bounded + 50.4*mV) / (2*mV)) : amp
        i_synaptic = -g_e*bounded + g_i*(-80*mV - bounded) : amp
        i_dc : amp (constant)
        """,
        threshold="v > 20*mV",
        reset="v = -70.6*mV\ni_adapt += 80.5*pA",
        refractory=dead_time(25),
        method="rk4",
    )
    cells.v = "(-70 + 20*rand()) * mV"
    cells.i_dc = "(600 + 400*rand()) * pA"
    model = Model(cells, [])
    for source, target, weight, longest_ms in [
        (cells[:15000], "g_e", "0.5 + rand()", 5.0),
        (cells[15000:], "g_i", "2 + 4*rand()", 2.5),
    ]:
        synapses = b2.Synapses(source, cells, model="w : siemens (constant)", on_pre=f"{target}_post += w")
        synapses.pre.when = DELIVERY_SLOT
        synapses.connect(j="k for k in sample(N_post, size=300)")
        synapses.w = f"({weight}) * nS"
        synapses.delay = f"(0.4 + ({longest_ms} - 0.4) * rand()) * ms - dt"
        model.others.append(synapses)
    return model


def sheet(_seed: int) -> Model:
    """Noisy Izhikevich cells, wired by distance."""
    cells = b2.NeuronGroup(
        1500,
        """
        dv/dt = (0.04*v*v/mV + 5*v + 143*mV - u) / ms + 3*mV / sqrt(ms) * xi : volt
        du/dt = a * (0.2*v - u) : volt
        a : Hz (constant)
        d : volt (constant)
        x : 1 (constant)
        y : 1 (constant)
        """,
        threshold="v > 30*mV",
        reset="v = -65*mV\nu += d",
        method="euler",
    )
    cells.v = "-65*mV"
    cells.u = "-13*mV"
    cells.x = "rand()"
    cells.y = "rand()"
    cells.a = "(0.02 + 0.08 * int(i >= 1200)) / ms"
    cells.d = "(8 - 6 * int(i >= 1200)) * mV"
    model = Model(cells, [])
    for source, weight_mv, delay_steps, peak, reach in [
        (cells[:1200], 0.4, 30, 0.6, 0.2),
        (cells[1200:], -1.5, 5, 0.9, 0.15),
    ]:
        synapses = projection(source, cells, f"v_post += {weight_mv}*mV", delay_steps)
        synapses.connect(p=f"{peak} * exp(-((x_pre - x_post)**2 + (y_pre - y_post)**2) / (2 * {reach}**2))")
        model.others.append(synapses)
    return model


def fixed_total(rng: np.random.Generator, total: int, sources: int, targets: int) -> tuple[Indices, Indices]:
    """Draw `total` pairs without repeats, sorted by source."""
    pairs = np.sort(rng.choice(sources * targets, total, replace=False, shuffle=False))
    return (pairs // targets).astype(np.int32), (pairs % targets).astype(np.int32)


def layers(seed: int) -> Model:
    """Four populations of alpha-current cells, as slices of one group, which Brian2 runs faster."""
    cells = b2.NeuronGroup(
        60000,
        """
        dv/dt = (-70*mV - v) / tau_m + (i_e + i_i) / c_m : volt (unless refractory)
        di_e/dt = (exp(1) * alpha_e - i_e) / tau_e : amp
        di_i/dt = (exp(1) * alpha_i - i_i) / tau_i : amp
        dalpha_e/dt = -alpha_e / tau_e : amp
        dalpha_i/dt = -alpha_i / tau_i : amp
        tau_m : second (constant)
        """,
        threshold="v > -55*mV",
        reset="v = -70*mV",
        refractory=dead_time(20),
        method="exact",
        namespace={"c_m": 250 * pF, "tau_e": 2 * ms, "tau_i": 5 * ms},
    )
    cells.tau_m = "(8 + 6*rand()) * ms"
    cells.v = "(-70 + 15*rand()) * mV"
    upper_e, upper_i, lower_e, lower_i = cells[:27000], cells[27000:34000], cells[34000:55000], cells[55000:]
    model = Model(cells, [b2.PoissonInput(cells, "alpha_e", 1000, 3 * Hz, 22 * pA, when=DELIVERY_SLOT)])
    rng = np.random.default_rng(seed)
    excite, inhibit = "alpha_e_post += 15*pA", "alpha_i_post -= 45*pA"
    for source, target, total, on_pre, delay_steps in [
        (upper_e, upper_e, 1350000, excite, 12),
        (upper_e, upper_i, 420000, excite, 12),
        (upper_i, upper_e, 540000, inhibit, 6),
        (upper_i, upper_i, 140000, inhibit, 6),
        (lower_e, lower_e, 840000, excite, 12),
        (lower_e, lower_i, 250000, excite, 12),
        (lower_i, lower_e, 420000, inhibit, 6),
        (lower_i, lower_i, 100000, inhibit, 6),
        (upper_e, lower_e, 630000, excite, 24),
        (lower_e, upper_i, 140000, excite, 24),
    ]:
        model.wire(projection(source, target, on_pre, delay_steps), partial(fixed_total, rng, total))
    return model

"""The standard networks in Brian2, each written in its fastest form."""

import brian2 as b2
import numpy as np
from brian2 import Hz, ms, mV, nS, pF
from brian2_parts import DELIVERY_SLOT, Indices, Model, dead_time, projection
from brian2_rules import REWARD_INTERVAL, Rule


def sparse_network(cells: b2.NeuronGroup, excite: str, inhibit: str, delay_steps: int) -> Model:
    """Wire 3,200 excitatory and 800 inhibitory cells with probability 0.02."""
    projections = [
        projection(cells[:3200], cells, excite, delay_steps),
        projection(cells[3200:], cells, inhibit, delay_steps),
    ]
    for synapses in projections:
        synapses.connect(p=0.02)
    return Model(cells, projections)


def cuba(_seed: int) -> Model:
    """Integrate-and-fire cells with exponential synaptic currents."""
    cells = b2.NeuronGroup(
        4000,
        """
        dv/dt = (v_leak - v + u_e + u_i) / tau_m : volt (unless refractory)
        du_e/dt = -u_e / tau_e : volt
        du_i/dt = -u_i / tau_i : volt
        """,
        threshold="v > -50*mV",
        reset="v = -60*mV",
        refractory=dead_time(50),
        method="exact",
        namespace={"v_leak": -49 * mV, "tau_m": 20 * ms, "tau_e": 5 * ms, "tau_i": 10 * ms},
    )
    cells.v = "(-60 + 10*rand()) * mV"
    return sparse_network(cells, "u_e_post += 1.62*mV", "u_i_post -= 9*mV", 1)


def coba(_seed: int) -> Model:
    """Integrate-and-fire cells with synaptic conductances and a constant drive."""
    cells = b2.NeuronGroup(
        4000,
        """
        dv/dt = (v_leak - v + drive + synaptic) / tau_m : volt (unless refractory)
        synaptic = -g_e*v + g_i*(v_inh - v) : volt
        dg_e/dt = -g_e / tau_e : 1
        dg_i/dt = -g_i / tau_i : 1
        """,
        threshold="v > -50*mV",
        reset="v = -60*mV",
        refractory=dead_time(50),
        method="euler",
        namespace={
            "v_leak": -60 * mV,
            "v_inh": -80 * mV,
            "drive": 20 * mV,
            "tau_m": 20 * ms,
            "tau_e": 5 * ms,
            "tau_i": 10 * ms,
        },
    )
    cells.v = "(-60 + 10*rand()) * mV"
    return sparse_network(cells, "g_e_post += 0.4", "g_i_post += 5.1", 8)


def cobahh(_seed: int) -> Model:
    """Traub-Miles cells with synaptic conductances."""
    cells = b2.NeuronGroup(
        4000,
        """
        dv/dt = (i_leak + i_sodium + i_potassium + i_synaptic) / capacitance : volt
        i_leak = 10*nS * (-60*mV - v) : amp
        i_sodium = 20000*nS * m*m*m*h * (50*mV - v) : amp
        i_potassium = 6000*nS * n*n*n*n * (-90*mV - v) : amp
        i_synaptic = -g_e*v + g_i*(-80*mV - v) : amp
        dm/dt = (open_m*(1 - m) - close_m*m) / ms : 1
        dh/dt = (open_h*(1 - h) - close_h*h) / ms : 1
        dn/dt = (open_n*(1 - n) - close_n*n) / ms : 1
        dg_e/dt = -g_e / tau_e : siemens
        dg_i/dt = -g_i / tau_i : siemens
        u = v/mV + 63 : 1
        open_m = 1.28 / exprel((13 - u)/4) : 1
        close_m = 1.4 / exprel((u - 40)/5) : 1
        open_h = 0.128 * exp((17 - u)/18) : 1
        close_h = 4 / (1 + exp((40 - u)/5)) : 1
        open_n = 0.16 / exprel((15 - u)/5) : 1
        close_n = 0.5 * exp((10 - u)/40) : 1
        """,
        threshold="v > -20*mV",
        refractory=dead_time(30),
        method="exponential_euler",
        namespace={"capacitance": 200 * pF, "tau_e": 5 * ms, "tau_i": 10 * ms, "nS": nS},
    )
    cells.v = "(-65 + 5*randn()) * mV"
    cells.g_e = "(40 + 15*randn()) * nS"
    cells.g_i = "(200 + 120*randn()) * nS"
    return sparse_network(cells, "g_e_post += 6*nS", "g_i_post += 67*nS", 1)


def fixed_in_degree(rng: np.random.Generator, sources: int, targets: int, degree: int) -> tuple[Indices, Indices]:
    """Draw `degree` sources for each target, with replacement.

    The pairs come back sorted by source, so that delivering a spike reads
    consecutive synapses. Brian2's own sampler would sort them by target.
    """
    drawn = rng.integers(sources, size=targets * degree, dtype=np.uint16)
    order = np.argsort(drawn, kind="stable")
    return drawn[order].astype(np.int32), (order // degree).astype(np.int32)


def brunel_network(rule: Rule | None, seed: int) -> Model:
    """Brunel's balanced network, with or without plasticity between excitatory cells."""
    delay_steps = 15
    equations = "dv/dt = -v / tau : volt (unless refractory)\n"
    reset = "v = 10*mV\n"
    if rule:
        equations += rule.trace_equations()
        reset += "\n".join(f"{trace} += 1" for trace in rule.firing_traces)
    cells = b2.NeuronGroup(
        12500,
        equations,
        threshold="v > 20*mV",
        reset=reset,
        refractory=dead_time(20),
        method="exact",
        namespace={"tau": 20 * ms},
    )
    cells.v = "20*mV * rand()"
    excitatory, inhibitory = cells[:10000], cells[10000:]
    drive = b2.PoissonInput(cells, "v", 1000, 20 * Hz, 0.1 * mV, when=DELIVERY_SLOT)
    model = Model(cells, [drive], weight_unit=float(mV))
    rng = np.random.default_rng(seed)

    def wire(synapses: b2.Synapses, degree: int) -> None:
        model.wire(synapses, lambda sources, targets: fixed_in_degree(rng, sources, targets, degree))

    static_targets = inhibitory if rule else cells
    wire(projection(excitatory, static_targets, "v_post += 0.1*mV", delay_steps), 1000)
    wire(projection(inhibitory, cells, "v_post -= 0.5*mV", delay_steps), 250)
    if rule:
        on_pre = f"v_post += w\n{rule.on_pre}"
        model.plastic = projection(excitatory, excitatory, on_pre, delay_steps, rule.variables, rule.on_post)
        wire(model.plastic, 1000)
        model.plastic.w = "0.1*mV"
        if rule.every_interval:
            model.plastic.run_regularly(rule.every_interval, dt=REWARD_INTERVAL)
        count_arrival = "\n".join(f"{trace}_post += 1" for trace in rule.arrival_traces)
        echo = projection(excitatory, excitatory, count_arrival, delay_steps)
        echo.pre.order = model.plastic.pre.order + 1  # The rule sees the traces as they were before the arrival.
        echo.connect(j="i")
        model.others.append(echo)
    return model


def tiny(_seed: int) -> Model:
    """One cell whose 1,000 Poisson inputs compete through additive STDP."""
    cell = b2.NeuronGroup(
        1,
        """
        dv/dt = (v_leak - v - g*v) / tau_m : volt
        dg/dt = -g / tau_e : 1
        """,
        threshold="v > -54*mV",
        reset="v = -60*mV",
        method="euler",
        namespace={"v_leak": -74 * mV, "tau_m": 10 * ms, "tau_e": 5 * ms},
    )
    cell.v = -60 * mV
    inputs = b2.PoissonGroup(1000, 15 * Hz)
    synapses = projection(
        inputs,
        cell,
        "g_post += w\narrived += 1\nw = clip(w - 1.05e-4*fired, 0, 0.01)",
        1,
        model="""
        w : 1
        darrived/dt = -arrived / (20*ms) : 1 (event-driven)
        dfired/dt = -fired / (20*ms) : 1 (event-driven)
        """,
        on_post="fired += 1\nw = clip(w + 1e-4*arrived, 0, 0.01)",
    )
    synapses.connect()
    synapses.w = "0.01 * rand()"
    return Model(cell, [inputs, synapses], plastic=synapses, weight_unit=0.01)

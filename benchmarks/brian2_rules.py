"""Plasticity rules for Brunel's network in Brian2, each in its fastest form.

With one delay for all synapses the traces can live on the cells, which spares each synapse their variables and
their exponentials.
"""

from dataclasses import dataclass, field

import brian2 as b2
from brian2 import ms

REWARD_INTERVAL = 10 * ms


@dataclass(frozen=True)
class Rule:
    """What the excitatory-to-excitatory synapses do. The traces map names to time constants."""

    on_pre: str
    on_post: str
    arrival_traces: dict[str, b2.Quantity] = field(default_factory=lambda: {"arrived": 20 * ms})
    firing_traces: dict[str, b2.Quantity] = field(default_factory=lambda: {"fired": 20 * ms})
    variables: str = "w : volt"
    every_interval: str | None = None

    def trace_equations(self) -> str:
        """Return the equations that the cells gain."""
        traces = self.arrival_traces | self.firing_traces
        return "\n".join(f"d{name}/dt = -{name} / ({tau / ms:g}*ms) : 1" for name, tau in traces.items())


PAIRS = Rule("w -= 2.02e-4 * w * fired_post", "w += 1e-4 * (0.3*mV - w) * arrived_pre")

TRIPLETS = Rule(
    "w = clip(w - 0.3*mV * fired_post * (7e-6 + 2.3e-7 * arrived_slow_pre), 0*mV, 0.3*mV)",
    "w = clip(w + 0.3*mV * arrived_pre * (5e-13 + 6.2e-6 * fired_slow_post), 0*mV, 0.3*mV)",
    {"arrived": 16.8 * ms, "arrived_slow": 101 * ms},
    {"fired": 33.7 * ms, "fired_slow": 125 * ms},
)

# `c` is the eligibility times exp(t / 1 s), which does not decay, so that no synapse needs an exponential of its own.
REWARD = Rule(
    "c -= 1.5 * exp(t / second) * fired_post",
    "c += exp(t / second) * arrived_pre",
    variables="w : volt\nc : 1",
    every_interval="w = clip(w + 1e-5 * 0.3*mV * exp(-t / (200*ms) - t / second) * c, 0*mV, 0.3*mV)",
)

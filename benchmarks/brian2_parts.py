"""What the Brian2 networks are put together from."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import brian2 as b2
import numpy as np
from brian2 import ms
from numpy.typing import NDArray

DT = 0.1 * ms

# NNM delivers spikes before it tests the threshold. A pathway moved
# to this slot sees the previous step's spikes, which is one step of its delay.
DELIVERY_SLOT = "before_thresholds"

Indices: TypeAlias = NDArray[np.int32]


@dataclass
class Model:
    """A network that is ready to run."""

    cells: b2.NeuronGroup  # The recorded population.
    others: list[b2.BrianObject]
    plastic: b2.Synapses | None = None
    weight_unit: float = 1.0  # Weights are reported as multiples of this.
    wiring_s: float = 0.0  # Time spent drawing connections in Python.

    def wire(self, synapses: b2.Synapses, draw: Callable[[int, int], tuple[Indices, Indices]]) -> None:
        """Add synapses between the pairs that `draw` gives for the numbers of sources and targets."""
        began = time.perf_counter()
        pre, post = draw(len(synapses.source), len(synapses.target))
        synapses.connect(i=pre, j=post)
        self.wiring_s += time.perf_counter() - began
        self.others.append(synapses)


def dead_time(steps: int) -> b2.Quantity:
    """Return the refractory setting that holds a cell for `steps` full steps."""
    return (steps + 1) * DT  # Brian2 counts the step of the spike as well.


def projection(
    source: b2.Group,
    target: b2.Group,
    on_pre: str,
    delay_steps: int,
    model: str | None = None,
    on_post: str | None = None,
) -> b2.Synapses:
    """Return unconnected synapses that all have the same delay."""
    synapses = b2.Synapses(
        source,
        target,
        model=model,
        on_pre=on_pre,
        on_post=on_post,
        delay=(delay_steps - 1) * DT,
    )
    synapses.pre.when = DELIVERY_SLOT
    return synapses

"""NNM, a compiled language for neural network models."""

from typing import Any

from nnm._native import version as __version__
from nnm.errors import Cancelled, Diagnostic, Error, ModelError, RunError, UsageError
from nnm.model import Item, Model
from nnm.recordings import SpikeTrains, Trace
from nnm.results import Results, load
from nnm.simulation import Simulation, Spikes, Summary, Variable
from nnm.values import Result

__all__ = [
    "Cancelled",
    "Diagnostic",
    "Error",
    "Item",
    "Model",
    "ModelError",
    "Result",
    "Results",
    "RunError",
    "Simulation",
    "SpikeTrains",
    "Spikes",
    "Summary",
    "Trace",
    "UsageError",
    "Variable",
    "__version__",
    "load",
]


def load_ipython_extension(shell: Any) -> None:
    """Add the `%%nnm` cell magic. `%load_ext nnm` calls this."""
    from nnm.magic import Magics

    shell.register_magics(Magics)

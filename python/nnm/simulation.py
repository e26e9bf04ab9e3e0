"""Running a model."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nnm import _native
from nnm.errors import UsageError
from nnm.model import Model, to_item
from nnm.results import Results
from nnm.values import Result, Setting, to_numbers, to_result, to_settings


class Spikes(NamedTuple):
    """In order of time, and then of neuron."""

    seconds: NDArray[np.float64]
    neurons: NDArray[np.int32]


class Summary(NamedTuple):
    """What a simulation is, and has done so far. `dt` and `time` are in seconds."""

    seed: int
    dt: float
    time: float
    neurons: int
    synapses: int
    spikes: int
    build_seconds: float
    simulate_seconds: float
    files: list[str]
    parameters: dict[str, Result]
    reports: dict[str, Result]


class Variable:
    """A view of a variable in one unit. It keeps its simulation alive, and the arrays that it gives are copies."""

    def __init__(self, simulation: Simulation, path: str, unit: str) -> None:
        self.simulation = simulation
        self._session = simulation._session
        self._variable = self._session.variable(path, unit)
        self.item = to_item(self._variable.item())

    def read(self) -> NDArray[Any]:
        """Return the present values. One number is an array with no axes."""
        values = self._session.read(self._variable)
        return values if values.dtype is self.item.dtype else values.astype(self.item.dtype)

    def write(self, values: ArrayLike) -> None:
        """Assign a value for each element, or one for all."""
        numbers = to_numbers(values)
        if numbers.ndim > 1 and numbers.shape != (shape := self.read().shape):
            raise UsageError(f"`{self.item.name}` has the shape {shape}, not {numbers.shape}")
        self._session.write(self._variable, numbers)


class Simulation:
    """The neurons and synapses of a model, at one time. One thread at a time may use it.

    Args:
        model: What to simulate.
        settings: Values for the file's `param`s, on top of the model's. They need no new machine code unless they
            change its structure.
        seed: Overrides the model's.
        threads: 0 for as many as pay.
        out: A folder for recordings, which is made if need be. Without one they go to no file.
        overwrite: If false, a file that is there already is kept, and the new one gets a number.
        format: Of the recordings.
        functions: By name, those whose signatures the model was given. They get and return numbers in those units.
        on_print: Gets each line of `print`.
        on_report: Gets each report as it is made.
        on_progress: Gets the time and the fraction of a run that is done, about ten times a second.
    """

    def __init__(
        self,
        model: Model,
        settings: Mapping[str, Setting] | None = None,
        *,
        seed: int | None = None,
        threads: int = 0,
        out: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        format: Literal["csv", "sonata"] = "csv",
        functions: Mapping[str, Callable[..., ArrayLike | None]] | None = None,
        on_print: Callable[[str], object] | None = print,
        on_report: Callable[[Result], object] | None = None,
        on_progress: Callable[[float, float], object] | None = None,
    ) -> None:
        if seed is not None and not 0 <= seed < 2**64:
            raise UsageError(f"a seed is from 0 to 2^64 - 1, not {seed}")
        if format not in ("csv", "sonata"):
            raise UsageError(f'`format` is "csv" or "sonata", not {format!r}')
        folder = self._folder = None if out is None else Path(out).absolute()
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        self.model = model
        # The session only borrows these.
        self._callbacks = (on_print, None if on_report is None else lambda raw: on_report(to_result(raw)), on_progress)
        self._functions = {name: _with_arrays(function) for name, function in (functions or {}).items()}
        self._session = _native.Session(
            model._model, to_settings(settings), seed, threads, folder, overwrite, format == "sonata", *self._callbacks
        )
        for name, function in self._functions.items():
            self._session.define(name, function)
        self._session.build()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.finish()

    def finish(self) -> None:
        """Complete the files of the recordings. The simulation can then only be read."""
        self._session.finish()

    def execute(self) -> dict[str, Result]:
        """Run the model's own statements, once, and return the reports."""
        self._session.execute()
        return self.summary().reports

    def step(self, steps: int = 1) -> None:
        """Advance. After Ctrl-C or `cancel`, the simulation stands between two steps and can go on."""
        self._session.step(steps)

    def run(self, *, seconds: float) -> None:
        """Take the nearest whole number of steps, and carry the rest over. If `dt` has no unit, neither has this."""
        self._session.run(seconds)

    @property
    def time(self) -> float:
        """In seconds."""
        return self._session.time()

    def cancel(self) -> None:
        """Make the run under way, or else the next, raise `Cancelled`. Any thread or callback may call this."""
        self._session.cancel()

    def variable(self, path: str, unit: str = "") -> Variable:
        """Find a variable, to use in a unit of its dimension. No unit means a plain number."""
        return Variable(self, path, unit)

    def read(self, path: str, unit: str = "") -> NDArray[Any]:
        """Find and read a variable. In a loop, keep the `variable`."""
        return self.variable(path, unit).read()

    def write(self, path: str, values: ArrayLike, unit: str = "") -> None:
        """Find and assign a variable."""
        self.variable(path, unit).write(values)

    def inject(self, population: str, neurons: ArrayLike) -> None:
        """Fire these neurons of a `Replay` now. They need no order, and may repeat."""
        given = np.asarray(neurons)
        if given.size > 0 and given.dtype.kind not in "iu":
            raise TypeError(f"neurons are given by their indices, not as {given.dtype}")
        indices = given.astype(np.int32).ravel()
        if not np.array_equal(indices, given.ravel()):
            raise UsageError(f"`{population}` has no neuron {given.ravel()[indices != given.ravel()][0]}")
        self._session.inject(population, indices)

    def listen(self, population: str) -> None:
        """Keep a population's spikes from now on, until they are taken."""
        self._session.listen(population)

    def take_spikes(self, population: str) -> Spikes:
        """Return those since the last call."""
        return Spikes(*self._session.take_spikes(population))

    def call(self, procedure: str, *arguments: ArrayLike) -> Result | None:
        """Call one of the model's procedures, with arguments in the units that it was exposed with."""
        result = self._session.call(procedure, [to_numbers(argument) for argument in arguments])
        return None if result is None else to_result(result)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint."""
        self._session.save(Path(path))

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Go back to a checkpoint. One that is refused changes nothing."""
        self._session.restore(Path(path))

    def summary(self) -> Summary:
        """Return its counts, files, parameters and reports."""
        raw = self._session.summary()
        parameters, reports = ({each[0]: to_result(each) for each in results} for results in raw[-2:])
        return Summary(*raw[:-2], parameters, reports)

    def results(self) -> Results:
        """Finish, and return the reports and, if it has a folder, the recordings."""
        self.finish()
        summary = self.summary()
        run = json.loads(self._session.outline()) | {"seed": summary.seed}
        results = Results(self._folder or Path(), run, summary.reports)
        results.parameters = summary.parameters
        return results

    def explain(self) -> str:
        """Return what `nnmc explain` prints."""
        return self._session.explain()


def _with_arrays(
    function: Callable[..., ArrayLike | None],
) -> Callable[[list[NDArray[np.float64]]], NDArray[np.float64] | None]:
    def call(arguments: list[NDArray[np.float64]]) -> NDArray[np.float64] | None:
        result = function(*(argument[()] for argument in arguments))
        return None if result is None else to_numbers(result)

    return call

"""Spikes, traces and arrays, and their forms for pandas, Neo and Matplotlib."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: With more, a chart of lines becomes an image.
MOST_LINES = 10


def require(module: str) -> Any:
    """Import a package that NNM does not depend on."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this needs `pip install {module.partition('.')[0]}`", name=error.name) from error


def heading(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def plain(text: str) -> str:
    """Keep Matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def labelled(axes: Any, title: str, x: str, y: str) -> Any:
    """Return the axes, or new ones."""
    if axes is None:
        axes = require("matplotlib.pyplot").subplots(layout="constrained")[1]
    axes.set(title=plain(title), xlabel=plain(x), ylabel=plain(y))
    return axes


def neo_unit(unit: str) -> Any:
    """Return a unit of the package Quantities, which lacks many of NNM's prefixed names."""
    quantities = require("quantities")
    powers = dict(zip("fpnumckMG", (-15, -12, -9, -6, -3, -2, 3, 6, 9), strict=True))
    result = quantities.dimensionless
    for factor in unit.replace("µ", "u").replace("Ω", "ohm").replace("/", "*/").split("*"):
        name, _, power = factor.removeprefix("/").partition("^")
        if name in ("", "1"):
            continue
        named = getattr(quantities, name, None)
        if not isinstance(named, quantities.UnitQuantity):
            named = quantities.CompoundUnit(f"1e{powers[name[0]]}*{name[1:]}")
        above, _, below = (power.strip("()") or "1").partition("/")
        result = result * named ** ((-1 if factor.startswith("/") else 1) * float(above) / float(below or 1))
    return result


def neo_time_unit(unit: str) -> Any:
    if not unit:
        raise ValueError("Neo needs times with a unit, and this model's `dt` has none")
    return neo_unit(unit)


@dataclass(frozen=True, eq=False)
class SpikeTrains:
    """Recorded spikes, in order of time. `recorded` lists the neurons that were watched, silent ones included."""

    name: str
    times: NDArray[np.float64]
    neurons: NDArray[np.int64]
    recorded: NDArray[np.int64]
    start: float
    stop: float
    time_unit: str

    def to_pandas(self) -> Any:
        """Return a row for each spike."""
        return require("pandas").DataFrame({heading("time", self.time_unit): self.times, "neuron": self.neurons})

    def to_neo(self) -> list[Any]:
        """Return a `SpikeTrain` for each recorded neuron, annotated with its `neuron`."""
        neo, unit = require("neo"), neo_time_unit(self.time_unit)
        order = np.argsort(self.neurons, kind="stable")
        trains = np.split(self.times[order], np.searchsorted(self.neurons[order], self.recorded[1:]))
        span = {"t_start": self.start * unit, "t_stop": self.stop * unit}
        return [
            neo.SpikeTrain(times * unit, name=f"{self.name}[{neuron}]", neuron=neuron, recording=self.name, **span)
            for neuron, times in zip(self.recorded.tolist(), trains, strict=False)
        ]

    def plot(self, axes: Any = None) -> Any:
        """Draw a raster, and return the axes."""
        axes = labelled(axes, self.name, heading("time", self.time_unit), "neuron")
        low, high = (self.recorded[0], self.recorded[-1]) if self.recorded.size else (0, 0)
        size = np.clip(150 / (high - low + 1), 1, 12)
        marker = "," if self.times.size > 100_000 else "|"
        axes.plot(self.times, self.neurons, marker, markersize=size, markeredgewidth=0.7, color="k", rasterized=True)
        axes.set_ylim(low - 0.5, high + 0.5)
        axes.yaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        if self.stop > self.start:
            axes.set_xlim(self.start, self.stop)
        return axes


@dataclass(frozen=True, eq=False)
class Trace:
    """Recorded values, with time as their first axis. If they belong to neurons, `neurons` says which."""

    name: str
    values: NDArray[np.float64]
    unit: str
    neurons: NDArray[np.int64] | None
    start: float
    interval: float
    time_unit: str

    @property
    def times(self) -> NDArray[np.float64]:
        """Rounded, so that the fourth of 0.1 is 0.3."""
        exact = self.start + self.interval * np.arange(len(self.values))
        return np.round(exact, 12 - int(np.log10(exact.max(initial=self.interval))))

    @property
    def _table(self) -> NDArray[np.float64]:
        return self.values.reshape(len(self.values), int(np.prod(self.values.shape[1:])))

    @property
    def _variable(self) -> str:
        return self.name.rpartition(".")[2]

    def _columns(self) -> list[str]:
        places: Any = np.ndindex(self.values.shape[1:]) if self.neurons is None else self.neurons[:, None]
        return [self._variable + (f"[{','.join(map(str, place))}]" if len(place) else "") for place in places]

    def to_pandas(self) -> Any:
        """Return a row for each time, and a column for each element."""
        pandas = require("pandas")
        index = pandas.Index(self.times, name=heading("time", self.time_unit))
        return pandas.DataFrame(self._table, index, [heading(column, self.unit) for column in self._columns()])

    def to_neo(self) -> Any:
        """Return an `AnalogSignal` with a channel for each element."""
        time_unit = neo_time_unit(self.time_unit)
        annotations = {"channel_names": self._columns()} | ({} if self.neurons is None else {"neuron": self.neurons})
        return require("neo").AnalogSignal(
            self._table * neo_unit(self.unit),
            t_start=self.start * time_unit,
            sampling_period=self.interval * time_unit,
            name=self.name,
            array_annotations=annotations,
        )

    def plot(self, axes: Any = None) -> Any:
        """Draw a line for each element, or an image of many, and return the axes."""
        table, label = self._table, heading(self._variable, self.unit)
        is_image = table.shape[1] > MOST_LINES
        axes = labelled(axes, self.name, heading("time", self.time_unit), "element" if is_image else label)
        if is_image:
            first = self.start - self.interval / 2
            extent = (first, first + len(table) * self.interval, -0.5, table.shape[1] - 0.5)
            axes.figure.colorbar(axes.imshow(table.T, aspect="auto", origin="lower", extent=extent), label=plain(label))
        elif table.size:
            lines = axes.plot(self.times, table, linewidth=1)
            if len(lines) > 1:
                axes.legend(lines, map(plain, self._columns()), fontsize="small", loc="upper right")
        return axes


def array_to_pandas(name: str, value: Any, unit: str) -> Any:
    """Return a `Series`, or a `DataFrame` with a column for each place along the last of several axes."""
    pandas, array = require("pandas"), np.atleast_1d(value)
    if array.ndim == 1:
        return pandas.Series(array, name=heading(name, unit))
    columns = [heading(f"{name}[{column}]", unit) for column in range(array.shape[-1])]
    index = pandas.MultiIndex.from_product(map(range, array.shape[:-1])) if array.ndim > 2 else None
    return pandas.DataFrame(array.reshape(int(np.prod(array.shape[:-1])), len(columns)), index, columns)


def plot_array(name: str, value: Any, unit: str, axes: Any) -> Any:
    array, label = np.atleast_1d(value), heading(name, unit)
    if array.ndim == 1 or array.size == 0:
        axes = labelled(axes, name, "index", label)
        axes.plot(array.ravel(), marker="." if array.size <= 60 else None)
    else:
        axes = labelled(axes, name, "column", "row")
        axes.figure.colorbar(axes.imshow(array.reshape(-1, array.shape[-1]), aspect="auto"), label=plain(label))
    return axes

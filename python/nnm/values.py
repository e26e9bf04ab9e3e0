"""How numbers cross to and from the library."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nnm.recordings import array_to_pandas, plot_array

if TYPE_CHECKING:
    from nnm._native import RawResult, RawSetting

#: Text as for `--set`, such as "10 ms"; plain numbers; or numbers and their unit, such as (10, "ms").
Setting: TypeAlias = str | os.PathLike[str] | ArrayLike | tuple[ArrayLike, str]

#: By the C interface's `nnm_type`.
DTYPES = (np.dtype(np.float64), np.dtype(np.int64), np.dtype(np.bool_))


@dataclass(frozen=True, eq=False)
class Result:
    """A report, a parameter or what a procedure returned. `value` is a NumPy array or scalar, in `unit`."""

    name: str
    value: Any
    unit: str
    text: str

    def __str__(self) -> str:
        return f"{self.name} = {self.text}"

    def to_pandas(self) -> Any:
        """Return a `Series`, or for several axes a `DataFrame`."""
        return array_to_pandas(self.name, self.value, self.unit)

    def plot(self, axes: Any = None) -> Any:
        """Draw a line, or for several axes an image, and return the axes."""
        return plot_array(self.name, self.value, self.unit, axes)


def to_result(raw: RawResult) -> Result:
    name, values, kind, unit, text = raw
    return Result(name, values.astype(DTYPES[kind], copy=False)[()], unit, text)


def to_numbers(values: ArrayLike) -> NDArray[np.float64]:
    """Return doubles in row-major order. NumPy would silently drop the units of Pint, Astropy, Brian2 and their kin."""
    if type(values) is not np.ndarray:
        parts = [values, *values[:1]] if isinstance(values, list | tuple) else [values]
        if any(hasattr(part, name) for part in parts for name in ("units", "unit", "dimensions")):
            raise TypeError("NNM takes plain numbers beside the name of their unit; divide this quantity by its unit")
        values = np.asarray(values)
    if values.dtype is DTYPES[0] and values.flags.c_contiguous:
        return values
    return values.astype(np.float64, order="C", casting="same_kind", copy=False)


def to_setting(name: str, value: Any) -> RawSetting:
    if isinstance(value, str | os.PathLike):
        return name, os.fspath(value), ""
    if isinstance(value, int | np.integer | np.bool_):
        return name, str(value).lower(), ""  # A double could not hold every int.
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], str):
        return name, to_numbers(value[0]), value[1]
    return name, to_numbers(value), ""


def to_settings(settings: Mapping[str, Setting] | None) -> list[RawSetting]:
    return [to_setting(name, value) for name, value in (settings or {}).items()]

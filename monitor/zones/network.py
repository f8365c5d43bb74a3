"""One zone's network in numpy, so that scoring needs no PyTorch. `training.Model` is the same network in PyTorch."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..averaged import Samples, stored
from ..evidence import Floats
from ..model import Parameters

UNITS = 32
WINDOW = 50  # samples that a score covers
_FARTHEST_INPUT = 8.0  # in standard deviations

State = tuple[Floats, Floats]


class Lesson(NamedTuple):
    """By sample, and by whatever else follows."""

    drive: Floats  # what the LSTM reads
    levels: Floats  # the zone's sensors, one sample earlier
    change: Floats  # what is to be predicted
    weight: Floats  # 0 where the change is unknown

    @classmethod
    def of(cls, samples: Samples, sensors: list[int], commands: list[int]) -> "Lesson":
        """For all samples but the first.

        An LSTM that read the sensors would learn to carry on their trend, and so follow an attack. Where commands
        are known it reads those alone, and the sensors join it in a layer that has no memory.
        """
        inputs, missing = samples.values.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT), samples.missing[:, sensors]
        levels, change = inputs[:-1, sensors], np.diff(samples.values[:, sensors], axis=0)
        weight = np.where(missing[1:] | missing[:-1], 0.0, 1.0)
        return cls(inputs[1:, commands] if commands else levels, levels, change, weight)


class Network:
    def __init__(self, weights: Parameters, drives: int, sensors: int) -> None:
        def layer(name: str, inputs: int, outputs: int) -> tuple[Floats, Floats]:
            return stored(weights[f"{name}.weight"], outputs, inputs).T, stored(weights[f"{name}.bias"], outputs)

        self._input = stored(weights["lstm.weight_ih_l0"], 4 * UNITS, drives).T
        self._recurrent = stored(weights["lstm.weight_hh_l0"], 4 * UNITS, UNITS).T.copy()
        self._bias = stored(weights["lstm.bias_ih_l0"], 4 * UNITS) + stored(weights["lstm.bias_hh_l0"], 4 * UNITS)
        self._hidden = layer("hidden", UNITS + drives + sensors, UNITS)
        self._output = layer("output", 2 * UNITS + drives + sensors, sensors)

    def predict(self, drive: Floats, levels: Floats, state: State | None = None) -> tuple[Floats, State]:
        """Each sensor's change, in its usual steps. The first axis is time, and the last the signals."""
        gates = drive @ self._input + self._bias
        outputs = np.empty((*drive.shape[:-1], UNITS))
        output, cell = state or (np.zeros(outputs.shape[1:]),) * 2
        for step, gate in enumerate(gates):
            gate += output @ self._recurrent
            opening = 0.5 + 0.5 * np.tanh(0.5 * gate)  # the logistic function, which cannot overflow so written
            fresh = np.tanh(gate[..., 2 * UNITS : 3 * UNITS])
            cell = opening[..., UNITS : 2 * UNITS] * cell + opening[..., :UNITS] * fresh
            output = outputs[step] = opening[..., 3 * UNITS :] * np.tanh(cell)
        joined = np.concatenate((outputs, drive, levels), axis=-1)
        hidden = np.tanh(joined @ self._hidden[0] + self._hidden[1])
        return np.concatenate((hidden, joined), axis=-1) @ self._output[0] + self._output[1], (output, cell)


def misfit(errors: Floats) -> Floats:
    """For each window of errors: how far a sensor strays from the course that the predicted changes add up to."""
    return np.asarray(sliding_window_view(errors, WINDOW, axis=0).cumsum(axis=-1).std(axis=-1))

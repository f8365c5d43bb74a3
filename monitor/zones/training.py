"""Trains one zone's network. Scoring does not import this file, which needs PyTorch."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..averaged import seeded_torch
from ..model import Parameters
from .network import UNITS, WINDOW, Lesson

LENGTH = WINDOW + 20  # of a training sequence
_BATCH = 32
_MOST_STEPS, _FEWEST_STEPS, _SAMPLES_PER_STEP = 900, 30, 12
_RATE = 0.015
_SMALLEST_ERROR = 1e-3  # squared, in usual steps


class Model(nn.Module):
    def __init__(self, drives: int, sensors: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(drives, UNITS)
        self.hidden = nn.Linear(UNITS + drives + sensors, UNITS)
        self.output = nn.Linear(2 * UNITS + drives + sensors, sensors)

    def forward(self, drive: Tensor, levels: Tensor) -> Tensor:
        joined = torch.cat((self.lstm(drive)[0], drive, levels), -1)
        change: Tensor = self.output(torch.cat((self.hidden(joined).tanh(), joined), -1))
        return change


def train(lesson: Lesson, starts: NDArray[np.intp]) -> Parameters:
    """On sequences that begin at any of `starts`. The same lesson gives the same weights."""
    with seeded_torch():
        return {name: each.tolist() for name, each in _trained(lesson, starts).state_dict().items()}


def _trained(lesson: Lesson, starts: NDArray[np.intp]) -> Model:
    drive, levels, change, weight = (torch.tensor(each, dtype=torch.float32) for each in lesson)
    model = Model(drive.shape[1], levels.shape[1])
    steps = min(max(len(drive) // _SAMPLES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)
    optimiser = torch.optim.Adam(model.parameters(), _RATE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps, pct_start=0.15)
    for first in torch.tensor(starts)[torch.randint(len(starts), (steps, _BATCH))]:
        rows = first + torch.arange(LENGTH)[:, None]
        errors = ((change[rows] - model(drive[rows], levels[rows])) * weight[rows])[3:]
        # With logarithms, a sensor that can be predicted closely counts as much as one that is mostly noise.
        each_step = (errors.square().mean((0, 1)) + _SMALLEST_ERROR).log()
        course = (errors.cumsum(0).var(0).mean(0) + _SMALLEST_ERROR).log()
        optimiser.zero_grad()
        (each_step + course).mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return model

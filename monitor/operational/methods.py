"""The six outlier scores. Those that level off far from normal are taken as logarithms, which keeps their order."""

import warnings
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from ..averaged import ml_extra, seeded_torch, stored
from ..evidence import Floats
from ..model import Parameters
from .pair import SEED, PairDetector, Scorer

_TINY = 1e-300
_STEPS, _BATCH = 150, 64


class Svm(PairDetector):
    name = "pair-svm"

    @classmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer:
        with ml_extra(cls.name):
            from sklearn.svm import OneClassSVM
        model = OneClassSVM(kernel="rbf", nu=0.1).fit(training)
        return lambda windows: -np.log(model.score_samples(windows).clip(_TINY))


class LinearSvm(PairDetector):
    """The authors' kernel. It cuts space in two, so it is blind to half of all departures; only the study runs it."""

    name = "linear-svm"

    @classmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer:
        with ml_extra(cls.name):
            from sklearn.svm import OneClassSVM
        model = OneClassSVM(kernel="linear", nu=0.1).fit(training)
        return lambda windows: -model.score_samples(windows)


class Forest(PairDetector):
    name = "pair-forest"
    # No window scores higher than one at the edge of normal running, so a limit beyond that would never be passed.
    quantile, beyond = 0.99, 1.0

    @classmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer:
        with ml_extra(cls.name):
            from sklearn.ensemble import IsolationForest
        model = IsolationForest(n_estimators=50, random_state=SEED).fit(training)
        return lambda windows: -model.score_samples(windows)


class Abod(PairDetector):
    name = "pair-abod"

    @classmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer:
        with ml_extra(cls.name):
            from pyod.models.abod import ABOD

        # Equal windows make no angles, and PyOD warns of each. Such a window is as normal as can be.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            model = ABOD(n_neighbors=5).fit(training)

        def score(windows: Floats) -> Floats:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                variance = -model.decision_function(windows)
            return np.asarray(-np.log(np.nan_to_num(variance, nan=1e12).clip(_TINY)))

        return score


class Pca(PairDetector):
    name = "pair-pca"

    @classmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer:
        with ml_extra(cls.name):
            from pyod.models.pca import PCA
        if not np.ptp(training, axis=0).any():
            return lambda windows: np.linalg.norm(windows - training[0], axis=1)
        # PyOD divides by each component's share of the variance, so those with none must go.
        scorer: Scorer = PCA(n_components=0.99, svd_solver="full").fit(training).decision_function
        return scorer


class Sos(PairDetector):
    """Stochastic outlier selection: the chance that no training window would choose this one as its neighbour.

    PyOD's compares the windows that it is given with each other, and ignores those that it was fitted on. Here each is
    appended to the training windows, which keep the kernel widths that they had without it.
    """

    name = "pair-sos"
    perplexity = 4.5

    @classmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer:
        apart = cdist(training, training)[~np.eye(len(training), dtype=bool)].reshape(len(training), -1)
        nearest = apart.min(axis=1)
        apart -= nearest[:, None]
        low, high = np.full(len(apart), -12.0), np.full(len(apart), 12.0)
        for _ in range(30):
            sharpness = np.exp(middle := (low + high) / 2)
            total = (affinity := np.exp(-sharpness[:, None] * apart)).sum(axis=1)
            too_wide = np.log(total) + sharpness * (affinity * apart).sum(axis=1) / total > np.log(cls.perplexity)
            low, high = np.where(too_wide, middle, low), np.where(too_wide, high, middle)

        def score(windows: Floats) -> Floats:
            """-log(-log(p)). With log odds t of being chosen, -log(p) is the sum of log(1 + e^t)."""
            odds = -sharpness * (cdist(windows, training) - nearest) - np.log(total)
            terms = np.where(odds < -30, odds, np.log(np.logaddexp(0, odds.clip(-30))))
            return np.asarray(-logsumexp(terms, axis=1))

        return score


class Autoencoder(PairDetector):
    """PyOD's network and score, in PyTorch itself: PyOD's class imports a package that it does not declare.

    The weights are stored, so scoring needs only numpy.
    """

    name = "pair-autoencoder"

    @staticmethod
    def _layers(training: Floats) -> list[tuple[int, int]]:
        return list(pairwise((training.shape[1], 64, 32, 16, 32, 64, training.shape[1])))

    @classmethod
    def train(cls, training: Floats) -> Parameters:
        with ml_extra(f"fitting {cls.name}"):
            import torch

        windows = torch.tensor(training, dtype=torch.float32)
        with seeded_torch():
            layers = [torch.nn.Linear(*sizes) for sizes in cls._layers(training)]
            model = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
            optimiser = torch.optim.Adam(model.parameters(), 0.005)
            for batch in torch.randint(len(windows), (_STEPS, _BATCH)):
                optimiser.zero_grad()
                (model(windows[batch]) - windows[batch]).square().mean().backward()
                optimiser.step()
        return {"layers": [{"weight": each.weight.tolist(), "bias": each.bias.tolist()} for each in layers]}

    @classmethod
    def scorer(cls, training: Floats, trained: Parameters) -> Scorer:
        layers = [
            (stored(layer["weight"], outputs, inputs).T, stored(layer["bias"], outputs))
            for layer, (inputs, outputs) in zip(trained["layers"], cls._layers(training), strict=True)
        ]

        def score(windows: Floats) -> Floats:
            rebuilt = windows
            for weight, bias in layers[:-1]:
                rebuilt = np.maximum(rebuilt @ weight + bias, 0)
            return np.asarray(np.linalg.norm(rebuilt @ layers[-1][0] + layers[-1][1] - windows, axis=1))

        return score


METHODS = (Svm, Forest, Abod, Sos, Pca, Autoencoder)

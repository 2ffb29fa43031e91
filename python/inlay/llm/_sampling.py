"""Chooses the next token from its logits."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from .._errors import InvalidArgument, RunError
from .._tensors import Array


@dataclass(frozen=True)
class Sampling:
    """The three apply in this order, as in transformers."""

    temperature: float = 0.0
    """0 takes the most likely token."""
    top_k: int = 0
    """Keeps so many of the most likely tokens; 0 keeps all."""
    top_p: float = 1.0
    """Keeps the fewest most likely tokens whose probabilities add up to this."""

    def __post_init__(self) -> None:
        temperature, top_k, top_p = (vars(self)[key] for key in ("temperature", "top_k", "top_p"))
        if not (isinstance(temperature, Real) and 0 <= float(temperature) < math.inf):
            raise InvalidArgument(f"temperature must be a number from 0, not {temperature!r}")
        if not (isinstance(top_k, Integral) and int(top_k) >= 0):
            raise InvalidArgument(f"top_k must be an integer from 0, not {top_k!r}")
        if not (isinstance(top_p, Real) and 0 < float(top_p) <= 1):
            raise InvalidArgument(f"top_p must be above 0 and at most 1, not {top_p!r}")

    def choose(self, logits: Array, random: np.random.Generator) -> int:
        """Draws a token from one row of logits."""
        best = int(logits.argmax())
        if not math.isfinite(logits[best]):
            raise RunError(f"the model has given {logits[best]} as a logit")
        if self.temperature == 0:
            return best
        tokens = np.arange(len(logits))
        if 0 < self.top_k < len(logits):
            tokens = np.argpartition(logits, -self.top_k)[-self.top_k :]
        if self.top_k or self.top_p < 1:
            tokens = tokens[np.argsort(-logits[tokens])]
        with np.errstate(over="ignore"):
            scaled = (logits[tokens].astype(np.float64) - logits[best]) / self.temperature
        totals = np.exp(scaled).cumsum()
        last = np.searchsorted(totals, self.top_p * totals[-1])
        return int(tokens[np.searchsorted(totals, random.random() * totals[last], side="right")])

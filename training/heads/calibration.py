"""Turns a breed head's scores into honest probabilities, for the photos that people really send."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from inference.arrays import Floats, softmax
from inference.cascade.heads import Linear
from inference.model_files.folder import Label
from training.heads.breed_head import photo_counts
from training.heads.prior import log_commonness

# A breed is favoured by this power of how common it is.
COMMONNESS_POWER = 0.25
# So is one with more photos than the median breed: by this power of the ratio, up to a limit.
PLENTY_POWER, MOST_PLENTY = 1.5, 2.5
# What people send is more lopsided than the prior, which is mild so that rare breeds get named.
TRAFFIC_POWER = 1.5
# A sure answer is right 97% of the time. Where one differs from its label, a third of the time
# the label is wrong.
SURE_ACCURACY = 0.955
NEVER_SURE = 1.01
# The accuracy that we give up by not asking for a second pass on every dog.
SPARED_ACCURACY = 0.003


def popularity(labels: Sequence[Label], targets: Floats) -> Floats:
    counts = photo_counts(targets)
    plenty = PLENTY_POWER * np.log((counts / np.median(counts)).clip(1, MOST_PLENTY))
    return np.array(COMMONNESS_POWER * log_commonness(labels) + plenty, np.float32)


@dataclass(frozen=True)
class HeldOutResults:
    """How a head did on held-out photos."""

    confidence: Floats
    right: Floats

    @classmethod
    def of(cls, scores: Floats, targets: Floats) -> HeldOutResults:
        return cls(softmax(scores).max(1), targets[np.arange(len(scores)), scores.argmax(1)])

    def escalated(self, second: HeldOutResults, below: float) -> HeldOutResults:
        unsure = self.confidence < below
        return HeldOutResults(
            np.where(unsure, second.confidence, self.confidence),
            np.where(unsure, second.right, self.right),
        )


def photo_weights(targets: Floats, prior: Floats) -> Floats:
    """Makes the training photos count as the photos that we expect would."""
    shares = targets / targets.sum(1, keepdims=True)
    weights: Floats = shares @ (np.exp(TRAFFIC_POWER * prior) / photo_counts(targets))
    weights /= weights.sum()
    return weights


def calibrated(
    head: Linear, held_out: Floats, targets: Floats, prior: Floats
) -> tuple[Linear, HeldOutResults]:
    """The head with the prior added, at the temperature where confidence predicts being right."""
    weights = photo_weights(targets, prior)

    def loss(inverse_temperature: float) -> float:
        results = HeldOutResults.of(np.float32(inverse_temperature) * held_out + prior, targets)
        return float(weights @ (results.confidence - results.right) ** 2)

    found = minimize_scalar(loss, bounds=(0.3, 2.5), options={"xatol": 0.01})
    inverse_temperature = np.float32(found.x)
    final = Linear(inverse_temperature * head.weight, inverse_temperature * head.bias + prior)
    return final, HeldOutResults.of(inverse_temperature * held_out + prior, targets)


def sure_from(results: HeldOutResults, weights: Floats) -> float:
    """The lowest confidence above which answers are right often enough."""
    order = np.argsort(-results.confidence)
    accuracy = np.cumsum((weights * results.right)[order]) / np.cumsum(weights[order])
    enough = results.confidence[order][accuracy >= SURE_ACCURACY]
    return max(0.5, float(enough.min())) if len(enough) else NEVER_SURE


def settled_from(first: HeldOutResults, second: HeldOutResults, weights: Floats) -> float:
    """The lowest confidence above which a second pass adds next to nothing."""
    order = np.argsort(-first.confidence)
    forgone = np.cumsum((weights * (second.right - first.right))[order])
    too_costly = first.confidence[order][forgone > SPARED_ACCURACY]
    return max(0.5, float(too_costly.max(initial=0)))

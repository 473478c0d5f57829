"""Adds a user's photos to a shipped model, which keeps every breed.

Only the rows of the user's labels change, so the other breeds keep their order among themselves.
A new label's row starts as a blend of the breeds that its photos resemble. No photo of the other
breeds is at hand to say where a label ends, so each change is held small.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from core.settings import Settings
from core.verdict import Kind
from inference.arrays import Floats, softmax
from inference.cascade.heads import Linear
from inference.model_files.catalogue import SHIPPED
from inference.model_files.folder import Label, Tensors, read_model
from training.data.photo_sets import Photo, PhotoSet
from training.heads.breed_head import photo_counts
from training.heads.fitting import Fitter
from training.heads.shipped import PASSES, PassScores, ShippedModel
from training.new_labels import described
from training.record import record_of
from training.saving import TrainedModel

# These were chosen on validation photos of owners' dogs, to cost other breeds about 2 points.
L2 = 1.0
# The penalty on changing a label's score for the other labels' photos.
SPILL = 0.2
# More photos of a label say better which way to change it, but do not make the change larger.
MOST_PHOTOS_WORTH = 8
# The most that a label's log-odds may rise on every photo alike. A blend starts well behind.
MOST_LEAN, MOST_NEW_LEAN = 0.25, 5.0
# The chance of a wrong label, times that of its being this one. An absurd label stops pulling.
LABEL_NOISE = 1e-3


def add_photos(photos: PhotoSet, settings: Settings, *, recipe: str, seed: int) -> TrainedModel:
    shipped = ShippedModel(read_model(SHIPPED / recipe), settings)
    model, dogs = shipped.folder, photos.labelled("train", "valid")
    own, files = described(photos, shipped)
    known = {label.id for label in model.manifest.breeds}
    new = [label for label in own if label.id not in known]
    labels = (*model.manifest.breeds, *new)
    blends = np.eye(len(labels), len(known), dtype=np.float32)
    for row, label in enumerate(new, len(known)):
        blends[row] = shipped.resemblance([dog for dog in dogs if label.id in dog.breeds])

    tensors = dict(model.tensors)
    for prefix in PASSES:
        change = fit_change(shipped.scores(prefix, dogs), blends, _targets(dogs, labels))
        for name in f"{prefix}breed", f"{prefix}home_breed":
            head = Linear.read(model.part(name))
            weight, bias = blends @ head.weight + change.weight, blends @ head.bias + change.bias
            tensors |= Linear(weight, bias).tensors(name)
    tensors |= _third_pass(model.part("third_breed"), blends)
    if all(photos.select("train", kind=kind) for kind in Kind):
        fitter = Fitter(photos, shipped.inputs)
        tensors |= fitter.first_kind() | fitter.second_kind()

    manifest = model.manifest.model_copy(update={"breeds": labels, "stages": model.stages})
    record = record_of(photos, recipe, seed)
    return TrainedModel(manifest, tensors, record.model_copy(update={"adds": True}), files)


def _targets(dogs: Sequence[Photo], labels: Sequence[Label]) -> Floats:
    return np.array([[label.id in dog.breeds for label in labels] for dog in dogs], np.float32)


def _third_pass(part: Tensors, blends: Floats) -> Tensors:
    """It scores names, and a new label's name says little, so it takes its blend's scores."""
    if not part:
        return {}
    head = Linear.read(part)
    blended = Linear(blends @ head.weight, blends @ head.bias).tensors("third_breed")
    return blended | {"third_breed.home_bias": blends @ part["home_bias"].astype(np.float32)}


def fit_change(shipped: PassScores, blends: Floats, targets: Floats) -> Linear:
    """What to add to a pass's breed heads. `blends` makes each label's row from shipped rows."""
    own = np.flatnonzero(targets.any(0))
    given = shipped.breeds @ blends.T
    # Centred, the weights cannot learn what all of these photos share, such as a kennel's wall.
    centre = shipped.matrix.mean(0)
    left, lengths, basis = np.linalg.svd(
        (shipped.matrix - centre) * shipped.scales, full_matrices=False
    )
    inputs = left * lengths
    is_other = 1 - targets[:, own]
    # Measured from the other labels' photos, which stand in for all the dogs that are not at hand.
    origins = is_other.T @ inputs / is_other.sum(0).clip(1)[:, None]
    counts = photo_counts(targets[:, own])
    shares = (MOST_PHOTOS_WORTH / (targets[:, own] * counts).max(1, keepdims=True)).clip(max=1)
    spill = SPILL * shares * is_other
    shape = inputs.shape[1] + 1, len(own)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights, leans = np.vsplit(flat.reshape(shape), [-1])
        shifts = inputs @ weights - (origins.T * weights).sum(0)
        scores = given.copy()
        scores[:, own] += shifts + leans
        probabilities = softmax(scores)[:, own]
        labelled = probabilities * targets[:, own]
        right = labelled.sum(1, keepdims=True)
        errors = shares * (probabilities * right - labelled) / (right + LABEL_NOISE)
        pulls = errors + spill * shifts
        gradient = inputs.T @ pulls - origins.T * pulls.sum(0) + L2 * weights
        penalty = L2 * (weights**2).sum() + (spill * shifts**2).sum()
        total = penalty / 2 - (shares * np.log(right + LABEL_NOISE)).sum()
        return float(total), np.vstack([gradient, errors.sum(0)]).ravel()

    bounds = np.full((*shape, 2), (-np.inf, np.inf))
    bounds[-1] = [(0, MOST_LEAN if row < blends.shape[1] else MOST_NEW_LEAN) for row in own]
    start = np.zeros(shape).ravel()
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds.reshape(-1, 2))
    weights = found.x.reshape(shape)
    weights[-1] -= (origins.T * weights[:-1]).sum(0)
    change = Linear(np.zeros((len(blends), len(centre)), np.float32), np.zeros(len(blends), "f4"))
    change.weight[own] = weights[:-1].T @ basis * shipped.scales
    change.bias[own] = weights[-1] - change.weight[own] @ centre
    return change

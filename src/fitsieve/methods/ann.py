"""scikit-learn's neural network with one sigmoid hidden layer, for `fitsieve compare`."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from functools import cache

import numpy as np

from fitsieve.dataset import Dataset
from fitsieve.errors import InputError
from fitsieve.method import Method, Outcome, Plan
from fitsieve.methods.inputs import inner_folds, input_terms
from fitsieve.methods.response import scaled_response
from fitsieve.models.ann import AnnModel
from fitsieve.models.inputs import Inputs
from fitsieve.models.scale import TargetScale
from fitsieve.runtime import Context
from fitsieve.study import Study
from fitsieve.terms import Term

LEAST_ROWS = 10
MOST_WEIGHTS = 100_000
_INNER_FOLDS = 3
_DECAYS = (1.0, 0.1, 0.01)
_ITERATIONS = 200
_WORTHWHILE = 0.98  # a larger network must bring the squared error below this share


def plan(data: Dataset, study: Study) -> Plan:
    width = len(input_terms(data, study, scaled_response(data, study, LEAST_ROWS)[0]))
    if (weights := width * max(study.ann_nodes)) > MOST_WEIGHTS:
        raise InputError(
            f"The network may have {MOST_WEIGHTS:,} weights, and would need {weights:,}. Use "
            "--inputs selected, or lower --ann-nodes."
        )
    fits = _INNER_FOLDS * (len(_DECAYS) + len(study.ann_nodes) - 1) + 1
    iteration = 1e-4 + len(data) * (5e-8 + 3e-10 * weights) + 5e-8 * weights
    return Plan(study=study, work=fits * _ITERATIONS * iteration, min_rows=LEAST_ROWS)


def fit(data: Dataset, study: Study, context: Context) -> Outcome:
    """Inner validation chooses the weight decay at the middle size, and then the size."""
    scale, response = scaled_response(data, study, LEAST_ROWS)
    terms, folds = input_terms(data, study, scale), inner_folds(data, study, _INNER_FOLDS)

    @cache
    def error(nodes: int, decay: float) -> float:
        errors = []
        for fold in folds:
            context.check_cancelled()
            model = _train(data.take(fold.train), terms, scale, nodes, decay, study.seed)
            errors.append(response[fold.test] - model.predict_scaled(data.take(fold.test)))
        return float(np.mean(np.concatenate(errors) ** 2))

    sizes = sorted(set(study.ann_nodes))
    decay = min(_DECAYS, key=lambda decay: error(sizes[len(sizes) // 2], decay))
    least = min(error(size, decay) for size in sizes)
    nodes = next(size for size in sizes if error(size, decay) * _WORTHWHILE <= least)
    model = _train(data, terms, scale, nodes, decay, study.seed)
    return Outcome(model=replace(model, error_sd=math.sqrt(error(nodes, decay))), exact=False)


def _train(
    data: Dataset, terms: tuple[Term, ...], scale: TargetScale, nodes: int, decay: float, seed: int
) -> AnnModel:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    # The limit on iterations is deliberate. `catch_warnings` is not safe on threads.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural_network")
    inputs, response = Inputs.learn(terms, data), scale.forward(data.y)
    mean, spread = float(response.mean()), float(response.std()) or 1.0
    network = MLPRegressor(
        hidden_layer_sizes=(nodes,),
        activation="logistic",
        solver="lbfgs",
        alpha=decay,
        max_iter=_ITERATIONS,
        random_state=seed % 2**32,
    ).fit(inputs.of(data), (response - mean) / spread)
    return AnnModel(
        target=data.target,
        scale=scale,
        inputs=inputs,
        hidden_weights=network.coefs_[0],
        hidden_biases=network.intercepts_[0],
        output_weights=spread * network.coefs_[1][:, 0],
        output_bias=mean + spread * float(network.intercepts_[1][0]),
        error_sd=spread,
    )


METHOD = Method(name="ann", plan=plan, fit=fit, scored_on_held_out=True)

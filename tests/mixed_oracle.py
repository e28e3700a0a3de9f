"""Random mixed networks in the stored format, and their posteriors by enumeration and quadrature.

It shares no code with the package: Gaussians are conditioned through their covariance, and logistic factors are summed
over a grid.
"""

import json
import math
from itertools import product

import numpy as np
from scipy import special, stats

from pgmpy_superstructure import FittedNetwork

GRID_POINTS = {0: 1, 1: 2_001, 2: 201, 3: 51}


def random_nodes(rng, n_categories=3, n_measurements=3, has_logistic=True, noise=1.0):
    """Parents first. The last measurement's deviation is multiplied by `noise`."""
    sizes = [int(rng.integers(2, 4)) for _ in range(n_categories)] + [0] * n_measurements
    sizes = rng.permutation(sizes).tolist() if has_logistic else sizes
    last_measurement = max(v for v, size in enumerate(sizes) if not size)
    nodes = []
    for v, size in enumerate(sizes):
        parents = [u for u in range(v) if rng.random() < 0.6]
        n_groups = math.prod(sizes[u] or 1 for u in parents)
        n_slopes = sum(not sizes[u] for u in parents)
        n_terms = 1 + n_slopes + sum(sizes[u] - 1 for u in parents if sizes[u])
        node = {"name": f"x{v}", "parents": parents}
        factor = noise if v == last_measurement else 1.0
        if size and n_slopes:
            node |= {"states": list(range(size)), "logistic": rng.normal(size=(size, n_terms)).tolist()}
        elif size:
            node |= {"states": list(range(size)), "table": rng.dirichlet(np.full(size, 2), n_groups).T.tolist()}
        elif n_groups > 1 and rng.random() < 0.5:
            node["betas"] = rng.normal(size=(n_groups, 1 + n_slopes)).tolist()
            node["stds"] = (factor * rng.uniform(0.5, 1.5, n_groups)).tolist()
        else:
            node |= {"beta": rng.normal(size=n_terms).tolist(), "std": factor * rng.uniform(0.5, 1.5)}
        nodes.append(node)
    return nodes


def model_of(nodes, folder):
    whole = {"format": "pgmpy-superstructure model", "version": 2, "kind": "mixed", "roles": {}, "open_arcs": []}
    (folder / "model.json").write_text(json.dumps(whole | {"nodes": nodes}))
    return FittedNetwork.load(folder)


class MixedOracle:
    def __init__(self, nodes):
        self._nodes = nodes
        self._sizes = [len(node.get("states", ())) for node in nodes]
        self._measured = [v for v, size in enumerate(self._sizes) if not size]

    def ask(self, target, given, do=None):
        """Variables are numbers. A probability for each state, or the mean and the deviation."""
        values, logs = self._weighted_points(target, given, do or {})
        weights = special.softmax(logs)
        if self._sizes[target]:
            return np.bincount(values.astype(int), weights, self._sizes[target])
        mean = weights @ values
        return np.array([mean, math.sqrt(weights @ (values - mean) ** 2)])

    def log_likelihood(self, given):
        return special.logsumexp(self._weighted_points(0, given, {})[1])

    def _weighted_points(self, target, given, do):
        known = given | do
        categories = [v for v, size in enumerate(self._sizes) if size]
        choices = [np.atleast_1d(known.get(v, range(self._sizes[v]))) for v in categories]
        all_values, all_logs = [], []
        for states in product(*choices):
            values = dict(zip(categories, states, strict=True))
            points, logs = self._measurements(values, given, do)
            values |= points
            for v in (v for v in categories if v not in do):
                logs = logs + self._log_probability(v, values)
            all_values.append(np.broadcast_to(values[target], logs.shape))
            all_logs.append(logs)
        return np.concatenate(all_values), np.concatenate(all_logs)

    def _group(self, v, values):
        parents = [u for u in self._nodes[v]["parents"] if self._sizes[u]]
        return np.ravel_multi_index([values[u] for u in parents], [self._sizes[u] for u in parents]) if parents else 0

    def _linear(self, v, weights, values):
        """The intercept with the categories' effects, and each measurement's slope."""
        weights = iter(weights)
        intercept, slopes = next(weights), {}
        for u in self._nodes[v]["parents"]:
            if self._sizes[u]:
                intercept += [0, *(next(weights) for _ in range(self._sizes[u] - 1))][values[u]]
            else:
                slopes[u] = next(weights)
        return intercept, slopes

    def _log_probability(self, v, values):
        node = self._nodes[v]
        if "table" in node:
            return math.log(node["table"][values[v]][self._group(v, values)])
        lines = [self._linear(v, weights, values) for weights in node["logistic"]]
        logits = [intercept + sum(slope * values[u] for u, slope in slopes.items()) for intercept, slopes in lines]
        return special.log_softmax(np.array(logits), axis=0)[values[v]]

    def _measurements(self, states, given, do):
        """Grid points of all measurements, and their log weights, which sum to the density of the given ones."""
        n = len(self._nodes)
        intercepts, deviations, slopes = np.zeros(n), np.zeros(n), np.zeros((n, n))
        for v in self._measured:
            node = self._nodes[v]
            if v in do:
                intercepts[v] = do[v]
            elif "betas" in node:
                intercepts[v], *own = node["betas"][self._group(v, states)]
                slopes[v, [u for u in node["parents"] if not self._sizes[u]]] = own
                deviations[v] = node["stds"][self._group(v, states)]
            else:
                intercepts[v], own = self._linear(v, node["beta"], states)
                slopes[v, list(own)] = list(own.values())
                deviations[v] = node["std"]
        total = np.linalg.inv(np.eye(n) - slopes)
        mean, covariance = total @ intercepts, (total * deviations**2) @ total.T
        log_density = 0.0
        for v in (v for v in self._measured if v in given):
            log_density += stats.norm.logpdf(given[v], mean[v], math.sqrt(covariance[v, v]))
            gain = covariance[v] / covariance[v, v]
            mean, covariance = mean + gain * (given[v] - mean[v]), covariance - np.outer(gain, covariance[v])
        hidden = [v for v in self._measured if v not in given and v not in do]
        axis = np.linspace(-7, 7, GRID_POINTS[len(hidden)])
        normals = np.array(np.meshgrid(*[axis] * len(hidden))).reshape(len(hidden), len(axis) ** len(hidden))
        variances, directions = np.linalg.eigh(covariance[np.ix_(hidden, hidden)])
        points = np.tile(mean[:, None], normals.shape[1])
        points[hidden] += directions * np.sqrt(variances.clip(min=0)) @ normals
        logs = log_density + special.log_softmax(-np.square(normals).sum(axis=0) / 2)
        return {v: points[v] for v in self._measured}, logs

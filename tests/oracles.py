"""Seeded problems and their right answers. Nothing here imports the package under test."""

import functools
import math
import os
import sys
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from scipy import optimize, sparse, special, stats

DISCRETE_SCORES = ("bic-d", "aic-d", "ll-d", "bdeu", "bds", "k2", "bdeu-averaged")
AVERAGED_SIZES = (1, 4, 16, 64)
GAUSSIAN_SCORES = ("bic-g", "aic-g", "ll-g")


def digits(rows):
    """Each group of digits is a row; the columns are a, b, c and so on."""
    cells = [list(row) for row in rows.split()]
    return pd.DataFrame(cells, columns=list("abcdefgh")[: len(cells[0])])


def random_dag(rng, n, density=0.5):
    names = [f"x{v}" for v in range(n)]
    dag = nx.DiGraph()
    dag.add_nodes_from(names)
    dag.add_edges_from((names[u], names[v]) for u, v in combinations(rng.permutation(n), 2) if rng.random() < density)
    return dag


def sample_discrete(rng, dag, n_rows, n_states=None, concentration=0.5):
    """A low concentration makes columns skewed, and nearly functions of their parents. None is constant."""
    n_states = dict(zip(dag, n_states or rng.integers(2, 5, len(dag)).tolist(), strict=True))
    columns = {}
    for child in nx.topological_sort(dag):
        configuration = np.zeros(n_rows, int)
        for parent in dag.pred[child]:
            configuration = np.unique(configuration * n_states[parent] + columns[parent], return_inverse=True)[1]
        table = rng.dirichlet(np.full(n_states[child], concentration), configuration.max() + 1)
        column = (table.cumsum(axis=1)[configuration, :-1] < rng.random((n_rows, 1))).sum(axis=1)
        if np.ptp(column) == 0:
            column[0] = (column[0] + 1) % n_states[child]
        columns[child] = column
    return pd.DataFrame({name: pd.Categorical(columns[name]) for name in dag})


def sample_gaussian(rng, dag, n_rows):
    columns = {}
    for child in nx.topological_sort(dag):
        terms = (rng.choice([-1, 1]) * rng.uniform(0.4, 1) * columns[parent] for parent in dag.pred[child])
        columns[child] = sum(terms) + rng.normal(rng.normal(), 1, n_rows)
    return pd.DataFrame({name: columns[name] for name in dag})


def discrete_data(seed, n=5, n_rows=300, density=0.5, **options):
    rng = np.random.default_rng(seed)
    return sample_discrete(rng, random_dag(rng, n, density), n_rows, **options)


def gaussian_data(seed, n=5, n_rows=300, density=0.5):
    rng = np.random.default_rng(seed)
    return sample_gaussian(rng, random_dag(rng, n, density), n_rows)


def mixed_data(n_rows=150):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, n_rows)
    dose = 3 * group + rng.normal(size=n_rows)
    return pd.DataFrame(
        {"group": np.array(["low", "high"])[group], "dose": dose, "effect": dose + rng.normal(size=n_rows)}
    )


def sample_mixed(rng, dag, n_rows):
    """Every other variable is a category, with two or three states. Effects add up."""
    columns, is_category = {}, {name: at % 2 == 0 for at, name in enumerate(dag)}
    for child in nx.topological_sort(dag):
        values = sum(rng.choice([-1, 1]) * columns[parent] for parent in dag.pred[child]) + rng.normal(size=n_rows)
        limits = np.quantile(values, [[0.5], [0.3, 0.7]][rng.integers(2)])
        columns[child] = np.searchsorted(limits, values) if is_category[child] else values
    return pd.DataFrame({name: pd.Categorical(columns[name]) if is_category[name] else columns[name] for name in dag})


def mixed_bic(data):
    """`score(child, parents)` of "bic-mixed", by statsmodels."""
    import statsmodels.api as sm

    n_rows, penalty = len(data), math.log(len(data)) / 2

    def terms(rows, parents):
        indicators = pd.get_dummies(rows[list(parents)], drop_first=True, dtype=float) if parents else rows[[]]
        return indicators.assign(one=1.0).to_numpy()

    def grouped(child, groups, measurements):
        fit, standard = 0, (data[child] - data[child].mean()) / data[child].std(ddof=0)
        for _, rows in data.groupby(groups, observed=True):
            if len(rows) >= max(10, 2 * len(measurements) + 4) and rows[child].nunique() > 1:
                fit += sm.OLS(rows[child].to_numpy(), terms(rows, measurements)).fit().llf
            else:
                fit += (stats.norm.logpdf(standard[rows.index]) - math.log(data[child].std(ddof=0))).sum()
        return fit - penalty * math.prod(data[name].nunique() for name in groups) * (len(measurements) + 2)

    @functools.cache
    def score(child, parents):
        design, measurements = terms(data, parents), [name for name in parents if data[name].dtype == float]
        groups = [name for name in parents if name not in measurements]
        if data[child].dtype == float:
            common = sm.OLS(data[child].to_numpy(), design).fit().llf - penalty * (design.shape[1] + 1)
            return max(common, grouped(child, groups, measurements)) if groups else common
        table = -math.inf if measurements else textbook_score(data[[child, *parents]], "bic-d")(child, parents)
        if not measurements and len(parents) < 2:
            return table
        fitted = sm.MNLogit(data[child].cat.codes.to_numpy(), design).fit(method="bfgs", gtol=1e-8, maxiter=999, disp=0)
        return max(table, fitted.llf - penalty * design.shape[1] * (data[child].nunique() - 1))

    assert n_rows > 100, "with fewer rows, more rules apply"
    return score


def uniform_data(seed, n_states, n_rows):
    """Independent columns in which every state occurs."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            f"x{v}": pd.Categorical(rng.permutation(np.append(np.arange(k), rng.integers(0, k, n_rows - k))))
            for v, k in enumerate(n_states)
        }
    )


def textbook_score(data, name, equivalent_sample_size=10, n_states=None):
    """`score(child, parents)`, from the definitions."""
    columns, n_rows = {column: series.tolist() for column, series in data.items()}, len(data)
    n_states = {column: len(set(values)) for column, values in columns.items()} | (n_states or {})
    penalty = {"bic": math.log(n_rows) / 2, "aic": 1, "ll": 0}.get(name.split("-")[0])

    def gaussian(child, parents):
        design = np.column_stack([np.ones(n_rows), *(columns[parent] for parent in parents)])
        residual = columns[child] - design @ np.linalg.lstsq(design, columns[child])[0]
        return -n_rows / 2 * (math.log(2 * math.pi * np.mean(residual**2)) + 1) - penalty * (len(parents) + 2)

    def discrete(child, parents):
        cells = Counter(zip(columns[child], *(columns[parent] for parent in parents), strict=True))
        totals = Counter()
        for cell, count in cells.items():
            totals[cell[1:]] += count
        r, q = n_states[child], math.prod(n_states[parent] for parent in parents)
        if penalty is not None:
            fit = math.fsum(count * math.log(count / totals[cell[1:]]) for cell, count in cells.items())
            return fit - penalty * q * (r - 1)

        def dirichlet(prior):
            return math.fsum(
                [math.lgamma(prior) - math.lgamma(prior + total) for total in totals.values()]
                + [math.lgamma(prior / r + count) - math.lgamma(prior / r) for count in cells.values()]
            )

        if name == "bdeu-averaged":
            return special.logsumexp([dirichlet(size / q) for size in AVERAGED_SIZES], b=1 / len(AVERAGED_SIZES))
        return dirichlet(
            {"k2": r, "bdeu": equivalent_sample_size / q, "bds": equivalent_sample_size / len(totals)}[name]
        )

    family = functools.cache(gaussian if name in GAUSSIAN_SCORES else discrete)
    return lambda child, parents: family(child, frozenset(parents))


def with_prior(score, probabilities, charge=0):
    """Each arc adds its log odds, or pays the charge if it has none."""
    odds = {arc: math.log(p / (1 - p)) for arc, p in probabilities.items()}
    return lambda child, parents: score(child, parents) + sum(odds.get((u, child), -charge) for u in parents)


def sparse_charge(data):
    n_rows, n = data.shape
    mean_states = np.mean([2 if series.dtype == float else series.nunique() for _, series in data.items()])
    return math.log(max(n, 20)) + (mean_states - 1) * math.log(1 + n / n_rows)


def graph_score(score, dag):
    return sum(score(child, tuple(dag.pred[child])) for child in dag)


def skeleton(graph):
    return {frozenset(edge) for edge in graph.edges()}


def subsets(items, most=None):
    items = list(items)
    return [
        chosen for size in range((len(items) if most is None else most) + 1) for chosen in combinations(items, size)
    ]


class BruteForce:
    """Optima by enumeration. `allowed(parent, child)` says which arcs a graph may have."""

    def __init__(self, names, score, allowed=lambda parent, child: True, max_indegree=None):
        self.names, self.score, self.allowed = list(names), score, allowed
        self.max_indegree = len(self.names) if max_indegree is None else max_indegree
        self._best_among = functools.cache(lambda child, pool: max(score(child, s) for s in self._sets(child, pool)))

    def _sets(self, child, pool):
        return subsets((v for v in pool if v != child and self.allowed(v, child)), self.max_indegree)

    def admits(self, dag):
        return (
            set(dag) == set(self.names)
            and nx.is_directed_acyclic_graph(dag)
            and all(self.allowed(*arc) for arc in dag.edges())
            and all(len(dag.pred[child]) <= self.max_indegree for child in dag)
        )

    def for_ordering(self, order):
        return sum(self._best_among(child, frozenset(order[:place])) for place, child in enumerate(order))

    def optimum(self):
        """Every DAG agrees with some ordering, so the best over all orderings is the best DAG."""
        return max(map(self.for_ordering, permutations(self.names)))

    def optimum_by_integer_program(self):
        """For large, sparse problems: one parent set a variable, and a ban on each cycle that turns up."""
        families = [(child, parents) for child in self.names for parents in self._sets(child, self.names)]
        costs = [-self.score(*family) for family in families]

        def limit(row, low, high):
            return optimize.LinearConstraint(sparse.csr_array(np.array([row], float)), low, high)

        limits = [limit([child == name for child, _ in families], 1, 1) for name in self.names]
        cycles = [pair for pair in combinations(self.names, 2) if self.allowed(*pair) and self.allowed(*pair[::-1])]
        exact = {"mip_rel_gap": 0, "presolve": False}  # presolving a hub takes a minute
        while True:
            for cycle in map(set, cycles):  # some member has no parent among the others
                limits.append(limit([v in cycle and cycle.isdisjoint(parents) for v, parents in families], 1, np.inf))
            found = optimize.milp(costs, integrality=1, bounds=(0, 1), constraints=limits, options=exact)
            chosen = [families[at] for at in np.flatnonzero(found.x > 0.5)]
            cycles = list(nx.simple_cycles(nx.DiGraph([(u, v) for v, parents in chosen for u in parents])))
            if not cycles:
                return sum(self.score(*family) for family in chosen)

    def one_move_away(self, dag):
        """The admitted graphs that differ by adding, removing or reversing an arc."""
        for u, v in permutations(self.names, 2):
            changed = nx.DiGraph()
            changed.add_nodes_from(self.names)
            changed.add_edges_from(arc for arc in dag.edges() if set(arc) != {u, v})
            if not dag.has_edge(u, v):
                changed.add_edge(u, v)
            if self.admits(changed):
                yield changed


class Problem:
    """A seeded choice of data, score, super-structure and indegree limit."""

    def __init__(self, seed, scoring_method, n=None):
        rng = np.random.default_rng([seed, (DISCRETE_SCORES + GAUSSIAN_SCORES).index(scoring_method)])
        n = n or int(rng.integers(3, 7))
        dag, n_rows = random_dag(rng, n, rng.uniform(0.3, 0.9)), int(rng.choice([15, 60, 300]))
        if scoring_method in GAUSSIAN_SCORES:
            self.data = sample_gaussian(rng, dag, n_rows)
        else:
            self.data = sample_discrete(rng, dag, n_rows, concentration=rng.choice([0.02, 0.3, 1]))
            if seed % 3 == 0:
                self._make_deterministic(rng)
        self.super_structure = random_dag(rng, n, rng.choice([0.4, 0.7, 1])).to_undirected()
        self.options = {
            "scoring_method": scoring_method,
            "super_structure": self.super_structure,
            "max_indegree": [None, None, 1, 2, 3][rng.integers(5)],
        }
        size = float(rng.choice([0.1, 1, 10, 100]))
        if scoring_method in ("bdeu", "bds"):
            self.options["equivalent_sample_size"] = size
        self.score = textbook_score(self.data, scoring_method, size)
        self.oracle = BruteForce(self.data, self.score, self.super_structure.has_edge, self.options["max_indegree"])

    def _make_deterministic(self, rng):
        """A copy, or a parity that neither of its two inputs reveals alone."""
        target, first, second = rng.permutation(self.data.columns)[:3]
        parity = (self.data[first].cat.codes + self.data[second].cat.codes) % 2
        self.data[target] = self.data[first] if rng.random() < 0.4 or parity.nunique() < 2 else parity


def model_string(dag):
    return "".join(f"[{v}{'|' if dag.pred[v] else ''}{':'.join(dag.pred[v])}]" for v in dag)


def dag_of_model_string(text):
    dag = DAG()
    for family in text.strip("[]").split("]["):
        child, _, parents = family.partition("|")
        dag.add_node(child)
        dag.add_edges_from([(parent, child) for parent in parents.split(":") if parent])
    return dag


class Bnlearn:
    """R's bnlearn, through rpy2."""

    def __init__(self):
        os.environ.setdefault("R_HOME", str(Path(sys.prefix, "lib", "R")))
        from rpy2 import robjects

        self.robjects, self.r = robjects, robjects.r
        self.r("suppressMessages(library(bnlearn))")

    def dataset(self, name):
        frame = self.r(f"bnlearn::{name}")
        return pd.DataFrame(
            {
                column: pd.Categorical.from_codes(np.array(values) - 1, list(values.levels))
                if isinstance(values, self.robjects.FactorVector)
                else np.array(values)
                for column, values in zip(frame.names, frame, strict=True)
            }
        )

    def frame(self, data):
        """Floats stay numbers; any other column becomes a factor with all of its categories."""

        def vector(series):
            if series.dtype == float:
                return self.robjects.FloatVector(series.tolist())
            series = series.astype("category").cat
            levels = self.robjects.IntVector(range(len(series.categories)))
            return self.r["factor"](self.robjects.IntVector(series.codes.tolist()), levels=levels)

        return self.r["data.frame"](**{name: vector(series) for name, series in data.items()})

    def local_score(self, frame, name, child, parents, equivalent_sample_size=10):
        if name == "bdeu-averaged":
            scores = [self.local_score(frame, "bdeu", child, parents, size) for size in AVERAGED_SIZES]
            return special.logsumexp(scores, b=1 / len(scores))
        kind = {"bic-d": "bic", "aic-d": "aic", "ll-d": "loglik", "ll-g": "loglik-g", "bdeu": "bde"}.get(name, name)
        prior = {"iss": equivalent_sample_size, "prior": "uniform"} if name in ("bdeu", "bds") else {}
        call = self.r("""function(data, child, given, ...) {
            dag <- empty.graph(c(child, given))
            if (length(given)) parents(dag, child) <- given
            score(dag, data[c(child, given)], by.node = TRUE, ...)[[child]]
        }""")
        return call(frame, child, self.robjects.StrVector(parents), type=kind, **prior)[0]

    def ci_test(self, frame, name, x, y, given):
        """The statistic and the p-value."""
        conditions = {"z": self.robjects.StrVector(given)} if given else {}
        outcome = self.r["ci.test"](x=x, y=y, data=frame, test=name, **conditions)
        return outcome.rx2("statistic")[0], outcome.rx2("p.value")[0]

    def arcs(self, call, data):
        """Of the network that this R code learns from `data`."""
        ends = list(self.r(f"function(data) suppressWarnings({call})$arcs")(self.frame(data)))
        return set(zip(ends[: len(ends) // 2], ends[len(ends) // 2 :], strict=True))

    def skeleton(self, algorithm, data, **options):
        ends = list(self.r["arcs"](self.r[algorithm](self.frame(data), **options)))
        return {frozenset(arc) for arc in zip(ends[: len(ends) // 2], ends[len(ends) // 2 :], strict=True)}


def dagitty_text(dag):
    """With any latent nodes."""
    nodes = [f"{name} [latent]" if name in getattr(dag, "latents", ()) else name for name in dag]
    return "dag { " + "; ".join([*nodes, *(f"{tail} -> {head}" for tail, head in dag.edges)]) + " }"


def dag_with_latents(rng, n, n_latents, density=0.4):
    """Some nodes of a random graph are hidden, wherever they lie."""
    graph = random_dag(rng, n + n_latents, density)
    dag = DAG()
    dag.add_nodes_from(graph)
    dag.add_edges_from(graph.edges)
    dag.latents = set(list(graph)[n:])
    return dag

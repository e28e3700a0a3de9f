"""A network of discrete columns as tables alone, which is all that pgmpy and BIF can hold."""

from typing import cast

import numpy as np
from scipy import special

from .._table.basis import ModelColumn
from .fitting.families import require_small_tables
from .nodes.family import Family
from .nodes.node import CategoryNode, Node
from .nodes.table import TableNode

# For a hidden measurement, finest first: the step between its states, and the greatest of them, in its deviations.
_GRIDS = ((0.5, 3.5), (0.75, 3), (1, 3), (1.25, 2.5))
_MOST_ON_A_FINER_GRID = 300_000  # probabilities; pgmpy takes long to write or to query more


def as_tables(nodes: list[Node]) -> list[TableNode]:
    """A hidden cause that is a measurement gets states at even steps, as fine as the size of the tables allows."""
    for step, greatest in _GRIDS:
        grid = tuple(np.arange(-greatest, greatest + step / 2, step).tolist())
        families = [_on_grid(node.family, grid) for node in nodes]
        if sum(family.n_groups * family.n_states for family in families) <= _MOST_ON_A_FINER_GRID:
            break
    require_small_tables([own for own, node in zip(families, nodes, strict=True) if not isinstance(node, TableNode)])
    return [_tabulated(node, family) for node, family in zip(nodes, families, strict=True)]


def _on_grid(family: Family, grid: tuple[float, ...]) -> Family:
    """With no shapes, and with these states for each measurement."""
    columns = family.parent_columns | {family.child: family.column}
    columns |= {v: ModelColumn(columns[v].name, "category", grid) for v in family.measured_members}
    return Family(family.child, columns.pop(family.child), columns)


def _tabulated(node: Node, on_grid: Family) -> TableNode:
    if isinstance(node, TableNode):
        return node
    codes = np.indices(on_grid.category_sizes).reshape(len(on_grid.parents), on_grid.n_groups)
    values = dict(zip(on_grid.parents, codes, strict=True))
    for parent in node.family.measurements:
        values[parent] = np.array(on_grid.parent_columns[parent].states)[values[parent]]
    if node.family.column.is_discrete:
        return TableNode(on_grid, cast(CategoryNode, node).probabilities(values))
    values[on_grid.child] = np.array(on_grid.column.states)[:, None]
    return TableNode(on_grid, special.softmax(node.log_density(values), axis=0).T)

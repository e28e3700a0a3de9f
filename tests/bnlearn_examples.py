"""bnlearn's own tables, each with the network that it was drawn from."""

from typing import NamedTuple

import pandas as pd
import pytest
from oracles import dag_of_model_string
from pgmpy.base import DAG

MODELS = {
    "learning.test": "[A][C][F][B|A][D|A:C][E|B:F]",
    "gaussian.test": "[A][B][E][G][C|A:B][D|B][F|A:D:E:G]",
    "clgaussian.test": "[A][B][C][H][D|A:H][F|B:C][E|B:D][G|A:D:E:F]",
}


class Example(NamedTuple):
    name: str
    data: pd.DataFrame
    dag: DAG
    r: object

    def in_r(self, code, *arguments):
        """The code knows the table as `d`, the network as `g`, and the arguments as `..1` and on."""
        setup = f'd <- bnlearn::{self.name}; g <- model2network("{MODELS[self.name]}")'
        return self.r(f"function(...) {{ {setup}; {code} }}")(*arguments)


@pytest.fixture(scope="session")
def examples(bnlearn):
    return {
        name: Example(name, bnlearn.dataset(name), dag_of_model_string(model), bnlearn.r)
        for name, model in MODELS.items()
    }


@pytest.fixture(params=list(MODELS))
def example(request, examples):
    return examples[request.param]

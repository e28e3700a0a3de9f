"""Draw the network on the manual's home page, as it is learned from a simulated clinic."""

from pathlib import Path
from tempfile import TemporaryDirectory

import graphviz
import numpy as np
import pandas as pd

from pgmpy_superstructure import analyze

PICTURE = Path(__file__).parents[1] / "docs/images/clinic.png"


def simulated_clinic(n_rows: int = 2000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, n_rows)
    smoker = rng.random(n_rows) < 0.3
    exercise = rng.integers(0, 5, n_rows)
    weight = 88 - 4 * exercise + rng.normal(0, 9, n_rows)
    pressure = 60 + 0.6 * age + 0.5 * weight + 10 * smoker + rng.normal(0, 8, n_rows)
    stroke = (pressure - 150) / 8 + rng.logistic(size=n_rows) > 0
    filtration = 150 - 0.5 * pressure + rng.normal(0, 8, n_rows)
    cough = rng.random(n_rows) < 0.1 + 0.4 * smoker
    columns = {"age": age, "smoker": smoker, "exercise": exercise, "weight": weight, "pressure": pressure}
    return pd.DataFrame(columns | {"stroke": stroke, "kidney function": filtration, "cough": cough})


def main() -> None:
    analysis = analyze(simulated_clinic(), n_jobs=1)
    print(analysis.edges)
    with TemporaryDirectory() as folder:
        analysis.save(folder)
        source = Path(folder, "network.dot").read_text("utf-8")
    sideways = source.replace("{", "{ rankdir=LR dpi=110", 1)
    PICTURE.write_bytes(graphviz.Source(sideways).pipe(format="png"))


if __name__ == "__main__":
    main()

"""Take the manual's screenshots of the explorer. It needs R and Firefox, which `make test` installs."""

import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path

import pandas as pd

from pgmpy_superstructure import analyze

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from browsing import Page, exploring, firefox  # noqa: E402

if __name__ == "__main__":
    command = ["Rscript", "-e", "write.csv(survival::pbc[-1], row.names = FALSE)"]
    pbc = pd.read_csv(StringIO(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout))
    analysis = analyze(
        pbc, survival=("time", "status", 2), target="time", roots=["age", "sex", "trt"], hidden_causes=False
    )
    with tempfile.TemporaryDirectory() as folder, firefox(folder) as driver:
        analysis.save(folder)
        page = Page(driver, Path(folder, "report.html"))
        page.search("time")
        page.all('[data-part="edges"] button')[0].click()
        page.all(".explorer")[0].screenshot(str(ROOT / "docs/images/explorer.png"))
        with exploring(folder) as address:
            page = Page(driver, address)
            page.search("bili")
            page.all(".condition input")[0].send_keys("6")
            page.press("Seen")
            page.settle()
            page.all(".explorer")[0].screenshot(str(ROOT / "docs/images/beliefs.png"))

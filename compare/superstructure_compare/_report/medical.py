"""The medical-network study, in the order of the paper's tables and figures."""

from functools import partial

import pandas as pd

from .columns import COLUMNS
from .document import Chart, Finding, Section, Table, frame_of, listed
from .figures import hybrid_lines
from .head_to_head import against_the_rest
from .medical_scores import scores_section
from .medical_tests import tests_section
from .published import NETWORK_LABELS, PROCEDURES, RESTRICTS, SEARCHES, hybrid, medical_table
from .runs import Runs

_ATTRIBUTES = ("nodes", "arcs", "parameters", "mean_blanket")


def medical_sections(runs: Runs) -> list[Section]:
    return [
        _networks_section(runs),
        scores_section(runs),
        tests_section(runs),
        _distances_section(runs),
        against_the_rest(
            runs, {"cos": "COS", "perm": "PERM", "cos-auto": "COS (auto)", "perm-auto": "PERM (auto)"}, NETWORK_LABELS
        ),
    ]


def _networks_section(runs: Runs) -> Section:
    rows, errata = [], []
    for printed in medical_table("networks").to_dict("records"):
        if (ours := runs.settings["networks"].get(printed["network"])) is None:
            continue
        label = NETWORK_LABELS[printed["network"]]
        wrong = [name for name in _ATTRIBUTES if round(ours[name], 2) != printed[name]]
        for name in wrong:
            column = COLUMNS[name]
            errata.append(
                f"{column.show(printed[name])} for {label}'s {column.heading.lower()} ({column.show(ours[name])} in "
                "the network)"
            )
        published = {f"published_{name}": printed[name] for name in _ATTRIBUTES}
        rows.append({**ours, **published, "network": label, "verdict": "erratum" if wrong else "agrees"})
    text = f"The paper prints {listed(errata)}. The rest agrees." if errata else "Every figure agrees with the paper."
    columns = " ".join(f"{name} published_{name}" for name in _ATTRIBUTES)
    frame = frame_of(rows, f"network {columns} verdict")
    return Section(
        "Networks",
        "Ours are computed from the network files. “Blanket” is the mean size of a node's Markov blanket.",
        [Finding("Table 1", text)],
        [Table("table1", "Table 1. The networks, as computed and as printed", frame, text)],
    )


def _distances_section(runs: Runs) -> Section:
    charts = [
        Chart(
            f"figure{number}-shd-{network}",
            f"Figure {number}. Mean SHD of the hybrids on {label}",
            partial(hybrid_lines, runs.values("shd", network), label),
            "Bars are one standard error. Lower is better.",
        )
        for number, (network, label) in enumerate(NETWORK_LABELS.items(), 1)
        if network in runs.networks
    ]
    findings = []
    for topic, metric, claim in (
        ("Best restrict method by BDeu", "bdeu", "The paper favours MMPC."),
        ("Best restrict method by SHD", "shd", "The paper favours MMPC and GS."),
    ):
        if leaders := [text for procedure in PROCEDURES if (text := _leaders(runs, metric, procedure))]:
            findings.append(Finding(topic, " ".join([claim, "Ours go by the mean over both searches.", *leaders])))
    introduction = "The paper plots these distances without printing them, so no figure is compared with its own."
    return Section("Structural Hamming distance", introduction, findings, charts=charts)


def _leaders(runs: Runs, metric: str, procedure: str) -> str:
    """Which restrict method leads on which networks, over the samples where all six hybrids succeeded."""
    names = {hybrid(search, restrict, procedure): restrict.upper() for search in SEARCHES for restrict in RESTRICTS}
    led: dict[str, list[str]] = {}
    mmpc_last = []
    for network in runs.networks:
        values = runs.values(metric, network).reindex(columns=list(names)).dropna()
        if len(values):
            means: pd.Series = values.mean().groupby(names).mean().round(3)
            best, worst = (means.min(), means.max()) if metric == "shd" else (means.max(), means.min())
            if means["MMPC"] == worst != best:
                mmpc_last.append(NETWORK_LABELS[network])
            led.setdefault(" = ".join(means.index[means == best]), []).append(NETWORK_LABELS[network])
    places = [f"{leader} on {listed(networks)}" for leader, networks in led.items()]
    if mmpc_last:
        places.append(f"MMPC is last on {listed(mmpc_last)}")
    return f"{procedure.capitalize()}: {'; '.join(places)}." if places else ""

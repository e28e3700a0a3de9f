"""Tables with a row for each gene and a column for each sample, which is how expression data are usually saved."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..._core.notices import InputError
from ..kinds import holds_whole_numbers

_NAMES_GENES = re.compile(
    r"#? ?(\w+[\W_])?(genes?|probes?(et)?|transcripts?|proteins?|hugo|hgnc|ensembl|entrez|otu|mirna|metabolites?)"
    r"([\W_]?(gene|id|name|symbol))*|id_ref",
    re.IGNORECASE,
)
_ACCESSION = re.compile(
    r"ENS[A-Z]*[GTP][0-9]{6,}.*|.*_at|cg[0-9]{8}|ILMN_[0-9]+|[NX][MR]_[0-9.]+|hsa-.*|AT[1-5]G[0-9]{5}"
    r"|(FBgn|WBGene)[0-9]+|Y[A-P][LR][0-9]{3}[CW].*"
)
_SYMBOL = re.compile(r"[A-Z][A-Za-z]{1,7}[0-9][-A-Za-z0-9.]*|[A-Z]{4,8}")
_SAMPLE = re.compile(
    r".*(sample|patient|subject|donor|tumou?r|control|ctrl|rep).*|(GSM|TCGA|GTEX|[SED]RR).*|.*\.(bam|cel)",
    re.IGNORECASE,
)
_ARCHIVED_SAMPLE = re.compile(r"(GSM|[SED]RR)[0-9]{3,}.*|(TCGA|GTEX)[-.].*")
_FEWEST_GENES = 20
_FEWEST_SAMPLES = 3
_MOST_LOOKED_AT = 200  # rows, and columns
_LEAST_SHARE = 0.7  # of the labels or names that must look the part
_MOST_RATIO_OF_SPREADS = 5  # samples are measured alike, and the traits of genes are not
_LEAST_CORRELATION = 0.8  # of samples, since genes differ far more in level than samples do


def refuse_variables_in_rows(data: pd.DataFrame, how_to_turn: str, how_to_keep: str) -> None:
    """The rows' labels are in the first column, or else in the index."""
    is_numeric = np.array([dtype.kind in "iuf" for dtype in data.dtypes], bool)
    if len(data) < _FEWEST_GENES or is_numeric.sum() < max(_FEWEST_SAMPLES, _LEAST_SHARE * len(is_numeric)):
        return
    has_label_column = not is_numeric[0] or _numbers_genes(data.iloc[:, 0])
    has_archived_samples = _mostly(_ARCHIVED_SAMPLE, list(map(str, data.columns[:_MOST_LOOKED_AT])))
    if not (has_label_column or has_archived_samples or data.index.dtype.kind == "O" or _names_genes(data.index.name)):
        return
    is_numeric[0] &= not has_label_column
    rows = data.iloc[np.unique(np.linspace(0, len(data) - 1, _MOST_LOOKED_AT).astype(int))]
    labels = rows.iloc[:, 0] if has_label_column else rows.index.to_series()
    samples = rows.iloc[:, np.flatnonzero(is_numeric)[-_MOST_LOOKED_AT:]].astype(float)
    texts = [str(label) for label in labels.dropna()]
    if len(set(texts)) < _LEAST_SHARE * len(rows) or not _are_measured_alike(samples):
        return
    are_symbols = _mostly(_SYMBOL, texts) and len({re.sub("[0-9]+", "", text) for text in texts}) > 1
    are_genes = _names_genes(labels.name) or _mostly(_ACCESSION, texts) or _mostly(re.compile("(?i)gene.*"), texts)
    may_be_genes = are_symbols or (_mostly(_SAMPLE, list(map(str, samples))) and not _mostly(_SAMPLE, texts))
    if are_genes or has_archived_samples or (may_be_genes and _are_correlated(samples)):
        raise InputError(
            f"The table seems to have a row for each gene or other variable, and a column for each sample, such as "
            f"{samples.columns[-1]!r}. The samples would become the nodes. To turn it, give {how_to_turn}. If each row "
            f"is an observation, give {how_to_keep}."
        )


def _names_genes(name: Hashable) -> bool:
    return isinstance(name, str) and _NAMES_GENES.fullmatch(name) is not None


def _numbers_genes(cells: pd.Series) -> bool:
    """As Entrez's numbers do. A column named "protein" may as well be a measurement."""
    name = str(cells.name)
    return _names_genes(name) and re.search("(?i)id|entrez", name) is not None and holds_whole_numbers(cells)


def _mostly(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return sum(pattern.fullmatch(text) is not None for text in texts) > _LEAST_SHARE * len(texts)


def _are_measured_alike(samples: pd.DataFrame) -> bool:
    narrow, wide = samples.replace([np.inf, -np.inf], np.nan).std().quantile([0.2, 0.8])
    return bool(0 < wide <= _MOST_RATIO_OF_SPREADS * narrow)


def _are_correlated(samples: pd.DataFrame) -> bool:
    return bool(samples.rank().corr().median().median() >= _LEAST_CORRELATION)

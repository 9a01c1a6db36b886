"""The stage that writes a data set's samples as CSV."""

from pathlib import Path

import numpy as np
import pandas as pd

from analogdx.files import write_csv
from analogdx.ownership import check_output
from analogdx.pipeline.inputs import DatasetLike, file_of, open_dataset
from analogdx.pipeline.paths import with_paths


@with_paths
def export(dataset: DatasetLike, samples: Path) -> None:
    """Write the data set's measured samples as CSV, with a row for each run and every digit that is stored."""
    check_output(samples, [file_of(dataset)], is_same_kind=_is_export)
    data = open_dataset(dataset)
    names = [f"{probe}_{sample}" for probe in data.probes for sample in range(data.waveforms.shape[2])]
    # A converter has few levels, so each is turned into text once.
    codes, levels = pd.factorize(data.waveforms.ravel(), use_na_sentinel=False)
    cells = np.array(list(map(repr, levels.tolist())), object)[codes]
    table = pd.DataFrame(cells.reshape(len(data.labels), -1), columns=names, dtype=object, copy=False)
    head = pd.DataFrame({"row": table.index, "label": data.labels, "checksum": data.checksums})
    write_csv(pd.concat([head, table], axis=1), samples)


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).startswith(b"row,label,checksum,")

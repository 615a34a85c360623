import sys

import pandas as pd
from pydp.algorithms.laplacian import BoundedMean

path = sys.argv[1]
frame = (
    pd.read_parquet(path, columns=["salary"]) if path.endswith(".parquet") else pd.read_csv(path, usecols=["salary"])
)
print(
    BoundedMean(epsilon=1.0, lower_bound=0, upper_bound=200_000, dtype="float").quick_result(frame["salary"].tolist())
)

import sys

import pandas as pd
from diffprivlib import tools

path = sys.argv[1]
frame = (
    pd.read_parquet(path, columns=["salary"]) if path.endswith(".parquet") else pd.read_csv(path, usecols=["salary"])
)
print(tools.mean(frame["salary"].to_numpy(), epsilon=1.0, bounds=(0, 200_000)))

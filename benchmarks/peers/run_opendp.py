import sys

import opendp.prelude as dp
import polars as pl

path, rows = sys.argv[1], int(sys.argv[2])
dp.enable_features("contrib")
context = dp.Context.compositor(
    data=pl.scan_parquet(path) if path.endswith(".parquet") else pl.scan_csv(path),
    privacy_unit=dp.unit_of(contributions=1),
    privacy_loss=dp.loss_of(epsilon=1.0),
    split_evenly_over=1,
    margins=[dp.polars.Margin(max_length=rows, invariant="lengths")],
)
mean = pl.col("salary").fill_nan(0.0).fill_null(0.0).dp.mean(bounds=(0.0, 200_000.0))
print(context.query().select(mean).release().collect().item())

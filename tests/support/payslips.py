"""Small tables of pay, and each kind of source that can hold them."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat

from tests.support.files import write, write_rows
from tests.support.workbooks import write_book


def payslips(people, months, title="Employee ID"):
    pairs = [(person, month) for month in range(months) for person in range(people)]
    return {
        "slip": range(len(pairs)),
        "month": [m for _, m in pairs],
        "salary": [7] * len(pairs),
        title: [p for p, _ in pairs],
    }


HOLDERS = {
    "csv": lambda at, data: write_rows(at / "a.csv", [list(data), *zip(*data.values(), strict=True)]),
    "parquet": lambda at, data: pq.write_table(pa.table(data), at / "a.parquet") or at / "a.parquet",
    "json": lambda at, data: write(at / "a.json", json.dumps(pd.DataFrame(data).to_dict("records"))),
    "frame": lambda at, data: pd.DataFrame(data),
    "spss": lambda at, data: pyreadstat.write_sav(pd.DataFrame(data), at / "a.sav") or at / "a.sav",
    "xlsx": lambda at, data: write_book(at / "a.xlsx", [list(data), *zip(*data.values(), strict=True)]),
    "sqlite": lambda at, data: (
        pd.DataFrame(data).to_sql("pay", f"sqlite:///{at}/hr.db", index=False) and f"sqlite:///{at}/hr.db"
    ),
}

PAY = "department,salary\n" + "Legal,67742\nSales,51000\nCafé,30000\n" * 20

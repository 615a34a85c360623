"""File in, answer out: whole processes, each library in an environment of its own."""

import json
from functools import partial
from pathlib import Path

from benchmarks.measure import (
    WORK,
    compare,
    empty_ledger,
    environment,
    installed,
    process,
    release,
    row,
    salaries,
    table,
)

HERE = Path(__file__).parent
_PACKAGES = {
    "DuckDB": ["duckdb"],
    "script": ["duckdb", "python-dp"],
    "OpenDP": ["opendp[polars]"],
    "diffprivlib": ["diffprivlib", "scikit-learn<1.9", "pandas", "pyarrow"],
    "python-dp": ["python-dp", "pandas", "pyarrow"],
}
_TITLES = {"DuckDB": "DuckDB avg (no privacy)", "script": "DuckDB + python-dp script"}
# Both draw whole numbers exactly, at the scale that a release with epsilon 1 uses.
_OUR_DRAWS = (
    "from fractions import Fraction; from ledger.privacy.sampler import laplace_midpoints; scale = Fraction(2**40); "
    "work = lambda: [laplace_midpoints(1, scale) for _ in range(20000)]"
)
_OPENDP = "import opendp.prelude as dp; dp.enable_features('contrib'); atom = dp.atom_domain(T='i64'); "
_OPENDP_DRAWS = {
    "one a call": "draw = dp.m.make_laplace(atom, dp.absolute_distance(T='i64'), 2.0**40); "
    "work = lambda: [draw(0) for _ in range(20000)]",
    "OpenDP as one vector": "draw = dp.m.make_laplace(dp.vector_domain(atom), dp.l1_distance(T='i64'), 2.0**40); "
    "work = lambda: draw([0] * 20000)",
}


def run():
    programs = {name: environment(name, *packages) for name, packages in _PACKAGES.items()}
    ours, ledger = installed(), empty_ledger()

    def race(path, rows, names, rounds):
        scripts = {name: HERE / f"peers/run_{name.lower().replace('-', '_')}.py" for name in names}
        contenders = {
            name: partial(process, programs[name] / "python", script, path, rows) for name, script in scripts.items()
        }
        contenders["dp-ledger"] = partial(release, ledger, path, size=rows, program=ours)
        costs = compare(contenders, rounds)
        means = [json.loads(costs["dp-ledger"].out)["mean"], *(float(costs[name].out.split()[-1]) for name in names)]
        if max(means) - min(means) > 8e6 / rows + 100:
            raise RuntimeError(f"The contenders disagree on {path}: {means}")
        return costs

    results = {}
    table("work", *(_TITLES.get(name, name) for name in _PACKAGES), "dp-ledger", "against the script")
    for work, rows, file in (
        ("1,000 rows, CSV", 1000, ["csv"]),
        ("10M rows, CSV", 10**7, ["csv"]),
        ("10M rows, quoted and mixed CSV", 10**7, ["csv", "mixed"]),
        ("10M rows, Parquet", 10**7, ["parquet"]),
    ):
        costs = results[work] = race(salaries(rows, *file), rows, _PACKAGES, rounds=5)
        ratio = costs["dp-ledger"].seconds / costs["script"].seconds
        row(work, *costs.values(), f"{ratio:.2f}x")
    floor, script, own = race(salaries(10**8), 10**8, ["DuckDB", "script"], rounds=5).values()
    row("100M rows, CSV", floor, script, *["not run"] * 3, own, f"{own.seconds / script.seconds:.2f}x")

    def rate(folder, code):
        timing = "; import timeit; print(20000 / min(timeit.repeat(work, number=1, repeat=5)))"
        return float(process(folder / "python", "-c", code + timing).out)

    table("exact whole-number draws a second", "OpenDP", "dp-ledger", "ratio")
    for words, code in _OPENDP_DRAWS.items():
        theirs, own = rate(programs["OpenDP"], _OPENDP + code), rate(ours[0].parent, _OUR_DRAWS)
        row(words, f"{theirs:,.0f}", f"{own:,.0f}", f"{own / theirs:.1f}x")
    (WORK / "peers.svg").write_text(_chart(results))


def _chart(results):
    longest = max(cost.seconds for costs in results.values() for cost in costs.values())
    parts, y = [], 10
    for work, costs in results.items():
        parts.append(f'<text x="10" y="{y + 16}" font-weight="bold">{work}</text>')
        y += 24
        for name, cost in costs.items():
            width, colour = 420 * cost.seconds / longest, "#1f5fa8" if name == "dp-ledger" else "#aab3bf"
            label = _TITLES.get(name, name)
            parts.append(f'<text x="200" y="{y + 12}" text-anchor="end">{label}</text>')
            parts.append(f'<rect x="208" y="{y}" width="{width:.0f}" height="15" fill="{colour}"/>')
            parts.append(f'<text x="{214 + width:.0f}" y="{y + 12}">{cost.seconds:.2f} s</text>')
            y += 19
        y += 8
    frame = f'xmlns="http://www.w3.org/2000/svg" width="700" height="{y}" font-family="sans-serif" font-size="13"'
    return "\n".join([f"<svg {frame}>", '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])

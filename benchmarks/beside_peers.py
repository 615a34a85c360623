"""File in, answer out: whole processes, each library in an environment of its own."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.measure import WORK, compare, empty_ledger, process, release, row, salaries, table, target

HERE = Path(__file__).parent
PEERS = ("OpenDP", "diffprivlib", "python-dp")
_PACKAGES = {
    "DuckDB": ["duckdb"],
    "OpenDP": ["opendp[polars]"],
    "diffprivlib": ["diffprivlib", "scikit-learn<1.9", "pandas", "pyarrow"],
    "python-dp": ["python-dp", "pandas", "pyarrow"],
    "dp-ledger": [HERE.parent],
}
_OUR_DRAWS = "from ledger import Laplacian; draw = Laplacian(1.0).sample; work = lambda: [draw() for _ in range(20000)]"
_OPENDP = "import opendp.prelude as dp; dp.enable_features('contrib'); atom = dp.atom_domain(T=float, nan=False); "
_OPENDP_DRAWS = {
    "one a call": "draw = dp.m.make_laplace(atom, dp.absolute_distance(T=float), 1.0); "
    "work = lambda: [draw(0.0) for _ in range(20000)]",
    "OpenDP as one vector": "draw = dp.m.make_laplace(dp.vector_domain(atom), dp.l1_distance(T=float), 1.0); "
    "work = lambda: draw([0.0] * 20000)",
}


def _environment(name):
    """pip compiles the bytecode as it installs."""
    folder = WORK / "envs" / name.lower()
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *_PACKAGES[name]], check=True, capture_output=True)
    return folder / "bin"


def run():
    programs, ledger = {name: _environment(name) for name in _PACKAGES}, empty_ledger()

    def race(path, rows, names, rounds=5):
        scripts = {name: HERE / f"peers/run_{name.lower().replace('-', '_')}.py" for name in names}
        contenders = {
            name: partial(process, programs[name] / "python", script, path, rows) for name, script in scripts.items()
        }
        contenders["dp-ledger"] = partial(release, ledger, path, program=[programs["dp-ledger"] / "dp-ledger"])
        costs = compare(contenders, rounds)
        means = [json.loads(costs["dp-ledger"].out)["mean"], *(float(costs[name].out.split()[-1]) for name in names)]
        if max(means) - min(means) > 8e6 / rows + 100:
            raise RuntimeError(f"The contenders disagree on {path}: {means}")
        return costs

    names, results = ("DuckDB", *PEERS), {}
    table("work", "DuckDB `avg` (floor)", *PEERS, "dp-ledger", "ratio", "target")
    for work, rows, suffix, lead in (
        ("1,000 rows, CSV", 1000, "csv", None),
        ("1M rows, CSV", 10**6, "csv", 0),
        ("10M rows, CSV", 10**7, "csv", 1.3),
        ("10M rows, Parquet", 10**7, "parquet", 1.8),
    ):
        costs = results[work] = race(salaries(rows, suffix), rows, names)
        ours, fastest = costs["dp-ledger"].seconds, min(costs[name].seconds for name in PEERS)
        if lead is None:
            ratio = ours / costs["python-dp"].seconds
            row(work, *costs.values(), f"{ratio:.2f}x python-dp's time", target("at most 1.5x", ratio <= 1.5))
        else:
            verdict = target(f"{lead}x", fastest / ours >= lead) if lead else ""
            row(work, *costs.values(), f"{fastest / ours:.2f}x the fastest peer's speed", verdict)
    floor, ours = race(salaries(10**8), 10**8, ["DuckDB"], rounds=3).values()
    ratio, memory = ours.seconds / floor.seconds, max(ours.megabytes, results["10M rows, CSV"]["dp-ledger"].megabytes)
    verdicts = f"{target('at most 1.5x', ratio <= 1.5)}; {target('under 250 MB', memory < 250)}"
    row("100M rows, CSV", floor, *["not run"] * 3, ours, f"{ratio:.2f}x the floor's time", verdicts)

    def rate(name, code):
        timing = "; import timeit; print(20000 / min(timeit.repeat(work, number=1, repeat=3)))"
        return float(process(programs[name] / "python", "-c", code + timing).out)

    table("exact draws a second", "OpenDP", "dp-ledger", "ratio", "target")
    for words, code in _OPENDP_DRAWS.items():
        theirs, ours = rate("OpenDP", _OPENDP + code), rate("dp-ledger", _OUR_DRAWS)
        row(words, f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.1f}x", target("5x", ours >= 5 * theirs))
    (WORK / "peers.svg").write_text(_chart({work: results[work] for work in results if "1M" not in work}))


def _chart(results):
    longest = max(cost.seconds for costs in results.values() for cost in costs.values())
    parts, y = [], 10
    for work, costs in results.items():
        parts.append(f'<text x="10" y="{y + 16}" font-weight="bold">{work}</text>')
        y += 24
        for name, cost in costs.items():
            width, colour = 440 * cost.seconds / longest, "#1f5fa8" if name == "dp-ledger" else "#aab3bf"
            label = "DuckDB avg (no privacy)" if name == "DuckDB" else name
            parts.append(f'<text x="180" y="{y + 12}" text-anchor="end">{label}</text>')
            parts.append(f'<rect x="188" y="{y}" width="{width:.0f}" height="15" fill="{colour}"/>')
            parts.append(f'<text x="{194 + width:.0f}" y="{y + 12}">{cost.seconds:.2f} s</text>')
            y += 19
        y += 8
    frame = f'xmlns="http://www.w3.org/2000/svg" width="700" height="{y}" font-family="sans-serif" font-size="13"'
    return "\n".join([f"<svg {frame}>", '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])

"""Each way into dp-ledger spells the options in an error in its own way."""

import ast
import re
from pathlib import Path

import pytest

import ledger
from ledger import LedgerError
from tests.support import jobs
from tests.support.files import write

PACKAGE = Path(ledger.__file__).parent
# Their text is help or output. None of it becomes an error in Python or in a job.
NOT_ERRORS = ("cli/", "render/", "publish/", "verify/", "batch/text.py", "web/headers.py", "accounting/assumptions.py")
# These name options that exist only on the command line, or suggest a whole command.
COMMAND_LINE_ONLY = {
    "audit/integrity.py": {"--published"},
    "store/store.py": {"--ledger"},
    "batch/config.py": {"--ledger"},
    "batch/history.py": {"--accept-figures", "--job", "--period", "--reason"},
    "batch/runner.py": {"--dry-run", "--backfill", "--corrects", "--job", "--period", "--reason", "--ledger"},
    "batch/safeguards.py": {"--group-size"},
    "batch/status.py": {"--dry-run"},
}
REQUEST = {"bounds": (0, 9), "epsilon": 1, "group_size": 2, "roster": "staff"}
FLAGS = ("--bounds", 0, 9, "--epsilon", 1, "--group-size", 2, "--roster", "staff")


def modules():
    for path in PACKAGE.rglob("*.py"):
        yield path.relative_to(PACKAGE).as_posix(), ast.parse(path.read_text(encoding="utf-8"))


def calls(tree, name):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == name]


def test_no_error_holds_an_option_as_command_line_text():
    for name, tree in modules():
        if name.startswith(NOT_ERRORS):
            continue
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        helps = {argument for call in calls(tree, "option") for argument in call.args}
        texts = {node for node in ast.walk(tree) if isinstance(node, ast.Constant)} - docstrings - helps
        found = {each for text in texts for each in re.findall(r"--[a-z][a-z-]+", str(text.value))}
        assert found == COMMAND_LINE_ONLY.get(name, set()), name


def test_every_template_is_a_literal_with_a_place_for_each_insert():
    for name, tree in modules():
        for call in calls(tree, "message"):
            template, *inserts = call.args
            assert isinstance(template, ast.Constant), (name, call.lineno)
            assert template.value.count("{}") == len(inserts), (name, call.lineno)


def test_one_refusal_is_spelled_for_python_the_command_line_and_a_job(file_ledger, cli):
    jobs.configure()
    jobs.deliver("2020-01", text="id,salary\na,1\nb,\n")
    with pytest.raises(LedgerError, match=r"add ignore_missing=True\..*with fill_missing=VALUE\.") as raised:
        file_ledger.release("pay/2020-01.csv", column="salary", **REQUEST)
    named = [(option.name, option.value) for option in raised.value.options]
    assert named == [("ignore_missing", True), ("fill_missing", "VALUE")]
    typed = cli("release", "pay/2020-01.csv", "--column", "salary", *FLAGS).err
    assert "add --ignore-missing." in typed and "with --fill-missing VALUE." in typed
    logged = jobs.run(file_ledger, "2020-02-02", dry_run=True)["pay", "2020-01"].error
    assert "add ignore_missing = true." in logged and "with fill_missing = VALUE." in logged


def test_a_fault_in_a_batch_file_names_its_keys(file_ledger, cli):
    jobs.configure(pay={"epsilon": None, "group_size": None})
    assert "missing too: group_size = N|auto." in cli("batch", "status", "jobs.toml").err


@pytest.mark.parametrize("column", ["pay --unit cm", "--unit", "{unit=cm}", "{}"])
def test_a_users_text_is_never_taken_for_an_option(file_ledger, cli, column):
    path = write(Path("pay.csv"), f"id,{column}\na,1\nb,\n")
    with pytest.raises(LedgerError, match=re.escape(f'"{column}" is blank')) as raised:
        file_ledger.release(path, column=column, **REQUEST)
    assert "unit" not in [option.name for option in raised.value.options]
    assert f'"{column}" is blank' in cli("release", path, f"--column={column}", *FLAGS).err

"""Reads and validates a batch file before any job runs. A bad codebook, unit or code stops only its own job."""

import functools
import glob
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ledger.accounting.release import PlannedRelease, Progress, Source, request_of
from ledger.batch import placeholders
from ledger.batch.safeguards import Safeguards
from ledger.batch.schedule import Schedule
from ledger.errors import InvalidOption, LedgerError, NotFound, Refusal, in_toml, raise_alone
from ledger.model.guarantee import Cost
from ledger.model.requests import ReleaseRequest
from ledger.store.store import Store
from ledger.values import names, paths, urls
from ledger.values.times import Period

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_LOCATION_KEYS = ("source", "output", "ready")
_WITH_PERIOD = (*_LOCATION_KEYS, "table", "where_public", "purpose")
_REQUEST_KEYS = ReleaseRequest.options().keys() - {"key", "corrects", "reason"}
_JOB_KEYS = {*_REQUEST_KEYS, *Schedule.options(), *_LOCATION_KEYS, *Safeguards.options()}
_MOST_PROBLEMS = 10
_OUTPUT_SUFFIXES = (".json", ".csv", ".md", ".html", ".xlsx")
# A Monday and a New Year's Day, so periods of every length begin on it.
_COMMON_FIRST_DAY = date(2001, 1, 1)
# A fault in one of these keys, or in a codebook, fails only its own job.
_MEASURE_KEYS = ("unit", "code", "code_other")
# These take the place of measures that cannot be used, so that the job's other keys can still be checked and read.
_WITHOUT_MEASURES = {
    "bounds": (0, 1),
    **dict.fromkeys([*_MEASURE_KEYS, "codebook", "column", "fill_missing", "themes_only"]),
}


@dataclass(frozen=True)
class LocationTemplate:
    """A path or URL as a batch file writes it, which may hold `${VARIABLE}` and placeholders such as `{period}`.

    Messages and entries show this text with its variables unexpanded, so that they reveal no secret from the
    environment.
    """

    text: str
    # The batch file's folder, where relative paths start.
    folder: str

    def alias(self, period: str | None = None) -> str | None:
        """Return the name to show in place of a path that uses environment variables, or None if none is needed.

        A server's URL needs none, since it is cut down to its public parts anyway.
        """
        location = self.template()
        is_path = not urls.is_url(location) or location.startswith("sqlite")
        if not (is_path and _VARIABLE.search(self.text)):
            return None
        return self.shown(period) if period else self.text

    def shown(self, period: str) -> str:
        """Return the text for messages: the period is filled in, but environment variables are not."""
        return placeholders.filled(self.text, period)

    def template(self) -> str:
        """Return the location with environment variables expanded and a path made absolute. Placeholders stay in it.

        A variable in a URL's login is percent-encoded, so that a password needs no escaping.
        """

        def expand(variable: re.Match[str]) -> str:
            in_login = urls.is_url(self.text) and variable.start() < self.text.rfind("@")
            setting = os.environ[variable.group(1)]
            return quote(setting, safe="") if in_login else setting

        text = _VARIABLE.sub(expand, self.text)
        if sqlite := re.match(r"(sqlite:///)(.+)", text):
            scheme, path = sqlite.groups()
            return scheme + os.path.join(self.folder, path)
        return text if urls.is_url(text) else os.path.join(self.folder, os.path.expanduser(text))

    def at(self, period: str) -> str:
        """Return the real path or URL for one period. It may hold secrets, so it is not for messages."""
        return placeholders.filled(self.template(), period)

    def exists(self, period: str) -> bool:
        """Return whether the period's file or folder exists. Refuse a pattern, and a path that cannot be read."""
        self.check_not_a_pattern(period)
        try:
            return paths.exists(self.at(period))
        except OSError as error:
            raise Refusal(f"{self.shown(period)} cannot be read: {str(error.strerror).lower()}.") from None

    def check_not_a_pattern(self, period: str) -> None:
        """Refuse a path such as "drop/*.parquet", unless a file has that very name, since waiting cannot help.

        Square brackets are common in real names, so they count as a pattern only if they match some file.
        """
        location = self.at(period)
        if urls.is_url(location) or os.path.lexists(location):
            return
        absent = [path.name for path in (Path(location), *Path(location).parents) if not os.path.lexists(path)]
        if any("*" in name or "?" in name or ("[" in name and glob.glob(location)) for name in absent):
            raise Refusal(
                f"{self.shown(period)} is a pattern, and patterns are not expanded. Name one file or, to read all the "
                "Parquet files in a folder, name the folder."
            )


@dataclass(frozen=True)
class Job:
    """One job of a batch file: a release that is made once for each period of a schedule."""

    name: str
    request: ReleaseRequest
    schedule: Schedule
    source: LocationTemplate
    outputs: tuple[LocationTemplate, ...]
    # A file that must exist before a period is released.
    ready: LocationTemplate | None
    safeguards: Safeguards
    # Why the job's codebook, unit or codes cannot be used.
    # `request` then lacks the job's measures, and must not be released.
    measures_error: str | None

    @property
    def cost(self) -> Cost:
        """The cost of one period. A job with unusable measures counts as having several columns, the worse case."""
        return Cost(self.request.epsilon, is_laplace=False) if self.measures_error else self.request.cost

    @functools.cached_property
    def depends_on_period(self) -> bool:
        """Whether each period has its own data, because the source, the table and the filters name the period."""
        texts = (self.source.text, self.request.table or "", *chain(*self.request.conditions))
        return placeholders.name_the_period(texts, self.schedule)

    def release(
        self, period: str, earlier_jobs: tuple[str, ...] = (), progress: Progress | None = None
    ) -> PlannedRelease:
        """Return the release to make for one period, with its placeholders filled in. Nothing is released yet.

        `earlier_jobs` are the job's former names.
        """

        def filled(text: str) -> str:
            return placeholders.filled(text, period)

        table, where, purpose = self.request.table, self.request.where_public, self.request.purpose
        request = replace(
            self.request,
            table=filled(table) if table else table,
            where_public=tuple((filled(column), filled(label)) for column, label in where) if where else where,
            purpose=filled(purpose) if purpose else purpose,
        )
        source = Source(self.source.at(period), request.table, progress=progress, alias=self.source.alias(period))
        return PlannedRelease(
            source,
            request,
            job=self.name,
            period=period,
            earlier_jobs=earlier_jobs,
            min_group_size=self.safeguards.min_group_size or 1,
        )


@dataclass(frozen=True)
class Config:
    """A validated batch file: the location of its ledger, and its jobs by name."""

    # The file's path as the user gave it, for the commands that messages suggest.
    path: str
    # None if the file leaves it to --ledger or $DP_LEDGER.
    ledger: LocationTemplate | None
    jobs: dict[str, Job]

    def job(self, name: str) -> Job:
        if name not in self.jobs:
            raise NotFound(f'The file has no job "{name}".{names.suggestion(name, self.jobs)}')
        return self.jobs[name]

    def open_store(self, given: str | None = None) -> Store:
        """Return the store of the ledger that the file names, or else of `given` (--ledger), or else of $DP_LEDGER.

        The default ledger is never used: it differs from user to user, so a period could be released once in each.
        """
        if self.ledger:
            return Store.opened(self.ledger.template(), self.ledger.alias())
        if given is None and not os.environ.get("DP_LEDGER"):
            raise LedgerError(
                'The batch file names no ledger. Add ledger = "PATH_OR_URL" at its top, give --ledger, or set '
                "$DP_LEDGER. A batch never uses the default ledger. Nothing was run."
            )
        return Store.opened(given)

    def command(self, store: Store, subcommand: str, *options: str) -> str:
        """Return a command for a message to suggest, such as "dp-ledger batch run jobs.toml --dry-run".

        If the file names no ledger, the command names that of `store`, since its reader may have another $DP_LEDGER.
        A URL may hold a password, and could reach another ledger if it were shortened, so a placeholder stands for it.
        """
        ledger_option = [] if self.ledger else ["--ledger", str(store.database.path or "LEDGER_URL")]
        return shlex.join(["dp-ledger", *ledger_option, "batch", subcommand, self.path, *options])


def load(path: str | os.PathLike[str]) -> Config:
    """Read and validate a batch file, and return its contents. Raise LedgerError if it has problems."""
    document = _read_toml(path)
    folder = os.path.dirname(os.path.abspath(path))

    try:
        _check_keys(document, {"ledger", "defaults", "jobs"})
        ledger = _parse_location("ledger", document["ledger"], folder) if "ledger" in document else None
        defaults, tables = document.get("defaults", {}), document.get("jobs")
        if not isinstance(defaults, dict):
            raise InvalidOption("defaults", "must be a table, [defaults].")
        if not isinstance(tables, dict) or not tables or not all(isinstance(table, dict) for table in tables.values()):
            raise InvalidOption("jobs", "must have one table for each job, such as [jobs.monthly-salary].")
    except InvalidOption as error:
        raise LedgerError(f"{path}: {error.as_field.spelled(in_toml)} Nothing was run.") from None
    return Config(os.fspath(path), ledger, _jobs(path, tables, defaults, folder))


def _read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the contents of a TOML file, with its decimals exact. Raise LedgerError if it cannot be read."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"), parse_float=Decimal)
    except OSError as error:
        raise LedgerError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise_alone(LedgerError(f"{path} is not UTF-8, which TOML must be. Save it as UTF-8."))
    except (ValueError, RecursionError) as error:
        raise_alone(LedgerError(f"{path} is not valid TOML: {error}."))


def _jobs(
    path: str | os.PathLike[str], tables: dict[str, Any], defaults: dict[str, Any], folder: str
) -> dict[str, Job]:
    """Return the jobs of the batch file at `path`, by name. Raise LedgerError with the first few problems, if any.

    `tables` has each job's options. Two jobs may not write the same outputs, or claim the same former name.
    """
    jobs: dict[str, Job] = {}
    problems: list[str] = []
    # The name of the first job to claim each output, and each former name.
    outputs: dict[str, str] = {}
    former_names: dict[str, str] = {}
    for name, job_table in tables.items():
        try:
            job = jobs[name] = _job(name, defaults | job_table, folder)
            sample_period = Period.around(_COMMON_FIRST_DAY, job.schedule.every).label
            for output in job.outputs:
                if (other := outputs.setdefault(output.shown(sample_period), name)) != name:
                    raise InvalidOption("output", f'is also that of the job "{other}". Add {{job}} to tell them apart.')
            for former in job.safeguards.renamed_from or ():
                if former in tables or former_names.setdefault(former, name) != name:
                    raise InvalidOption("renamed_from", f'names "{former}", which another job here has or claims.')
        except InvalidOption as error:
            inherited = " (from [defaults])" if error.option in defaults.keys() - job_table.keys() else ""
            problems.append(f'{path}, job "{name}": "{error.option}"{inherited} {error.problem.spelled(in_toml)}')
        except LedgerError as error:
            problems.append(f'{path}, job "{name}": "source": {error.message.spelled(in_toml)}')
    if problems:
        raise LedgerError("\n".join(problems[:_MOST_PROBLEMS]) + " Nothing was run.")
    return jobs


def _check_keys(table: Mapping[str, Any], allowed_keys: set[str]) -> None:
    """Refuse a key of a TOML table that is not allowed, and suggest what may have been meant."""
    for key in table:
        if key not in allowed_keys:
            hint = (
                " The job and period make each release unique."
                if key == "key"
                else names.suggestion(key, sorted(allowed_keys))
            )
            raise InvalidOption(key, f"is not a known key.{hint}")


def _parse_location(key: str, value: object, folder: str) -> LocationTemplate:
    """Return the path or URL that the option `key` gives. Refuse it if it is missing or needs an unset variable."""
    if value is None:
        raise InvalidOption(key, "is required.")
    text = names.text(key, value)
    for variable in _VARIABLE.findall(text):
        if not os.environ.get(variable):
            raise InvalidOption(key, f"needs the environment variable {variable}, which is not set.")
    return LocationTemplate(text, folder)


def _request(options: dict[str, Any], folder: str) -> tuple[ReleaseRequest, str | None]:
    """Return a job's request, and the reason that its codebook, unit or codes cannot be used, or None if they can.

    If they cannot, the request is built from stand-ins, so that a fault in any other option is still found and raised.
    """
    codebook = _parse_location("codebook", options["codebook"], folder) if "codebook" in options else None
    try:
        if codebook:
            return request_of(options | {"codebook": codebook.template()}, codebook_alias=codebook.text), None
        return request_of(options, needs_a_column=True), None
    except InvalidOption as error:
        if not codebook and error.option not in _MEASURE_KEYS:
            raise
        cause = error.as_field.spelled(in_toml)
    except LedgerError as error:
        if not codebook:
            raise
        cause = f'"codebook" cannot be used. {error.message.spelled(in_toml)}'
    return request_of(options | _WITHOUT_MEASURES), cause


def _job(name: str, options: dict[str, Any], folder: str) -> Job:
    """Validate one job's options, which include the defaults, and return the job. Paths are relative to `folder`."""
    if name != names.name("name", name) or not name.isprintable():
        raise InvalidOption("name", "must have no outer spaces and no control characters.")
    _check_keys(options, _JOB_KEYS)
    _check_placeholders(options)
    schedule = Schedule.parse({key: value for key, value in options.items() if key in Schedule.options()})
    outputs = _output_texts(name, options.get("output", []), schedule)
    request, measures_error = _request({key: value for key, value in options.items() if key in _REQUEST_KEYS}, folder)
    job = Job(
        name=name,
        request=request,
        schedule=schedule,
        source=_parse_location("source", options.get("source"), folder),
        outputs=tuple(_parse_location("output", output, folder) for output in dict.fromkeys(outputs)),
        ready=_parse_location("ready", options["ready"], folder) if "ready" in options else None,
        safeguards=Safeguards.parse({key: value for key, value in options.items() if key in Safeguards.options()}),
        measures_error=measures_error,
    )
    if job.request.group_size != "auto" and (job.safeguards.min_group_size or 0) > job.request.group_size:
        raise InvalidOption("min_group_size", "must not exceed group_size.")
    if urls.is_url(location := job.source.template()):
        urls.parse(location)
    Source(location, job.request.table)  # Checks that a URL has a table, and only a URL.
    return job


def _check_placeholders(options: dict[str, Any]) -> None:
    """Refuse a `${VARIABLE}` or a `{placeholder}` in an option of a job that does not support it."""
    for key, value in options.items():
        text = str(list(value.items())) if isinstance(value, dict) else str(value)
        if key not in (*_LOCATION_KEYS, "codebook") and _VARIABLE.search(text):
            raise InvalidOption(key, "is stored in the ledger, so it cannot read the environment. Write it out.")
        for placeholder in re.findall(r"(?<!\$)\{\w*\}", text):
            is_period = placeholders.PATTERN.fullmatch(placeholder) and key in _WITH_PERIOD
            is_job = placeholder == "{job}" and key == "output"
            if not (is_period or is_job):
                allowed = "{period}, {year}, {month} and {day} work in " + ", ".join(_WITH_PERIOD)
                raise InvalidOption(key, f"cannot hold {placeholder}. {allowed}.")


def _output_texts(name: str, output_option: object, schedule: Schedule) -> list[str]:
    """Validate the option `output`, one path or a list, and return its paths with the job's `name` for `{job}`."""
    outputs = [
        names.text("output", output).replace("{job}", name)
        for output in (output_option if isinstance(output_option, list) else [output_option])
    ]
    for output in outputs:
        if not placeholders.name_the_period([output], schedule):
            raise InvalidOption(
                "output", "must hold {period}, or enough of {year}, {month} and {day} to tell the job's periods apart."
            )
        if not output.lower().endswith(_OUTPUT_SUFFIXES):
            raise InvalidOption("output", f"must end in one of {', '.join(_OUTPUT_SUFFIXES)}.")
    return outputs

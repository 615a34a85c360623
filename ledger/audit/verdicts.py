"""A check has three outcomes: it holds, it fails, or it could not be made. The third accuses nobody."""

from dataclasses import dataclass

from ledger.model.entries import Json


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The result of a check. With no problems and no `not_checked`, the check holds."""

    # Why the check fails, in whole sentences.
    problems: tuple[str, ...] = ()
    # Why the check could not be made, in a whole sentence.
    not_checked: str | None = None

    @property
    def ok(self) -> bool:
        return not (self.problems or self.not_checked)

    @property
    def outcome(self) -> str:
        return "fails" if self.problems else "not checked" if self.not_checked else "holds"

    def __bool__(self) -> bool:
        return self.ok

    def to_json(self) -> Json:
        return {"ok": self.ok, "problems": self.problems, "not_checked": self.not_checked}

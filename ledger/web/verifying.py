"""The verify page, which takes whatever an outsider holds."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import UploadFile

from ledger import limits
from ledger.audit import notes, proofs
from ledger.audit.verdicts import Verdict
from ledger.audit.verify import verify_ledger
from ledger.errors import InvalidOption
from ledger.model.receipt import Receipt
from ledger.render import genuine
from ledger.store.store import Store
from ledger.web.replies import ReceiptsQuery, as_page, wording
from ledger.web.sign_ins import SignIns

# Receipts and nothing else, as they were printed or pasted. One of them may be mistyped.
_RECEIPT = r"(?i)(?:receipt:?\s*)?([0-9]+:\s*\w{40,})"


class Held(NamedTuple):
    """`files` are by name."""

    text: str = ""
    verifier_key: str = ""
    files: tuple[tuple[str, str], ...] = ()


class Finding(NamedTuple):
    name: str
    kind: Literal["ledger", "proof", "published"]
    verdict: Verdict


async def _held(request: Request) -> Held:
    async with request.form(max_files=limits.MAX_FILES_TO_VERIFY, max_part_size=limits.MAX_PROOF_CHARS) as form:
        uploads = [each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename]
        files = [(str(each.filename), (await each.read()).decode("utf-8-sig", "replace")) for each in uploads]
        return Held(str(form.get("text", "")).strip(), str(form.get("verifier_key", "")).strip(), tuple(files))


def _findings(store: Store, held: Held) -> Iterator[Finding]:
    given = [*([("", held.text)] if held.text else []), *held.files]
    receipts, shown, signed, others = [], [], [], []
    for name, text in given:
        if not re.sub(rf"{_RECEIPT}|[\s,;]", "", text):
            receipts += Receipt.parse_each(re.findall(_RECEIPT, text))
        elif proofs.is_proof(text):
            shown.append((name, text))
        elif genuine.receipts_in(text) or not (held.verifier_key or "\n— " in text):
            others.append((name, text))
        else:
            signed.append((name, text))
    key = notes.VerifierKey.parse(held.verifier_key) if shown or signed else None
    if receipts or not (shown or signed or others):
        yield Finding("", "ledger", verify_ledger(store, receipts))
    if key:
        yield from (
            Finding(name, "ledger", verify_ledger(store, (), proofs.opened(text, key))) for name, text in signed
        )
        for name, text in shown:
            earlier = signed[0][1] if signed and notes.as_note(text).startswith("old ") else None
            yield Finding(name, "proof", proofs.check(text, key, earlier))
    yield from (Finding(name, "published", genuine.check(store, text)) for name, text in others)


def _page(store: Store, held: Held | None) -> Response:
    findings, problem = [], None
    try:
        findings = list(_findings(store, held)) if held else []
    except InvalidOption as error:
        problem = wording(error) + (" Choose the files again." if held and held.files else "")
    # A private key that was pasted by mistake is not sent back.
    text, key = ("" if notes.PRIVATE in typed else typed for typed in (held or Held())[:2])
    return as_page(
        "verify.html", 422 if problem else 200, findings=findings, problem=problem, text=text, verifier_key=key
    )


def routes(store: Store, sign_ins: SignIns) -> APIRouter:
    """The caller is known before the body is read."""
    router = APIRouter(dependencies=[Depends(sign_ins.caller)])

    @router.get("/verify")
    def by_link(request: Request, given: ReceiptsQuery) -> Response:
        """Verification can be long, so it waits for the button, or for a link that has `receipt`."""
        return _page(store, Held("\n".join(given.get("receipt", []))) if request.query_params else None)

    @router.post("/verify")
    def by_form(held: Annotated[Held, Depends(_held)]) -> Response:
        return _page(store, held)

    return router

"""The verify page, which takes whatever an outsider holds."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import UploadFile

from ledger import limits
from ledger.audit import notes
from ledger.errors import InvalidOption
from ledger.store.store import Store
from ledger.verify import findings
from ledger.verify.items import Item
from ledger.web.replies import ReceiptsQuery, as_page, wording
from ledger.web.sign_ins import SignIns


class Held(NamedTuple):
    """What the form was filled in with."""

    text: str = ""
    verifier_key: str = ""
    files: tuple[Item, ...] = ()

    @property
    def items(self) -> list[Item]:
        typed = [Item("the pasted text", self.text), Item("the key", self.verifier_key, "key")]
        return [*(each for each in typed if each.text), *self.files]


async def _held(request: Request) -> Held:
    async with request.form(max_files=limits.MAX_FILES_TO_VERIFY, max_part_size=limits.MAX_PROOF_CHARS) as form:
        uploads = [each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename]
        files = [Item(str(each.filename), (await each.read()).decode("utf-8", "replace")) for each in uploads]
        return Held(str(form.get("text", "")).strip(), str(form.get("verifier_key", "")).strip(), tuple(files))


def _page(store: Store, held: Held | None) -> Response:
    found, problem = None, None
    try:
        found = findings.check(held.items, store) if held else None
    except InvalidOption as error:
        problem = wording(error) + (" Choose the files again." if held and held.files else "")
    # A private key that was pasted by mistake is not sent back.
    text, key = ("" if notes.PRIVATE in typed else typed for typed in (held or Held())[:2])
    return as_page("verify.html", 422 if problem else 200, found=found, problem=problem, text=text, verifier_key=key)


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

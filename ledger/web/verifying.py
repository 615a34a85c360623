"""The verify page, which checks receipts, checkpoints, proofs, exports and published figures against the ledger."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import UploadFile

from ledger import limits
from ledger.audit import notes
from ledger.errors import InvalidOption
from ledger.store.store import Store
from ledger.verify import findings
from ledger.verify.items import Item, of_bytes
from ledger.web.replies import ReceiptsQuery, as_page, wording
from ledger.web.sign_ins import SignIns


class VerifyForm(NamedTuple):
    """What a visitor entered on the verify page: pasted text, a verifier key and uploaded files."""

    text: str = ""
    verifier_key: str = ""
    files: tuple[Item, ...] = ()

    @property
    def items(self) -> list[Item]:
        """Everything there is to check: the pasted text and the key, unless they are empty, and then the files."""
        typed = [Item("the pasted text", self.text), Item("the key", self.verifier_key, "key")]
        return [*(item for item in typed if item.text), *self.files]


async def _read_form(request: Request) -> VerifyForm:
    """Return the posted form's text, key and files, within the limits on their number and size."""
    async with request.form(max_files=limits.MAX_FILES_TO_VERIFY, max_part_size=limits.MAX_PROOF_CHARS) as fields:
        uploads = [upload for upload in fields.getlist("files") if isinstance(upload, UploadFile) and upload.filename]
        files = [of_bytes(str(upload.filename), await upload.read()) for upload in uploads]
        return VerifyForm(
            str(fields.get("text", "")).strip(), str(fields.get("verifier_key", "")).strip(), tuple(files)
        )


def _verify_page(store: Store, form: VerifyForm | None) -> Response:
    """Check what the form holds against the ledger, and return the page with the verdicts, or with an input error.

    If `form` is None, nothing is checked, and the page shows an empty form.
    """
    if form is None:
        return as_page("verify.html", found=None, problem=None, text="", verifier_key="")
    verdicts, problem = None, None
    try:
        verdicts = findings.check(form.items, store)
    except InvalidOption as error:
        problem = wording(error)
        if form.files:
            problem += " Choose the files again."
    return as_page(
        "verify.html",
        status=422 if problem else 200,
        found=verdicts,
        problem=problem,
        text=_unless_private_key(form.text),
        verifier_key=_unless_private_key(form.verifier_key),
    )


def _unless_private_key(typed: str) -> str:
    """Return the text to fill a form's field with again, or "" if a private key was pasted into it by mistake."""
    return "" if notes.PRIVATE in typed else typed


def routes(store: Store, sign_ins: SignIns) -> APIRouter:
    """Return the router of the verify page. A caller is authenticated before any upload is read."""
    router = APIRouter(dependencies=[Depends(sign_ins.caller)])

    @router.get("/verify")
    def by_link(request: Request, params: ReceiptsQuery) -> Response:
        """Return the verify page, checking any receipts in the URL.

        Verification can take long, so a URL with no query only shows the form.
        """
        return _verify_page(store, VerifyForm("\n".join(params.get("receipt", []))) if request.query_params else None)

    @router.post("/verify")
    def by_form(form: Annotated[VerifyForm, Depends(_read_form)]) -> Response:
        """Check what was posted, and return the verify page with the verdicts."""
        return _verify_page(store, form)

    return router

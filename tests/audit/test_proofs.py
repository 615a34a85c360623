"""Checkpoints and proofs, checked by dp-ledger and by Go's sumdb packages."""

import base64
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

from ledger import Ledger
from tests.support.commands import SIGNED
from tests.support.databases import drop_trigger, sql
from tests.support.files import ROOT, write

GO_PATH = "/usr/share/gocode"


@pytest.fixture(scope="module")
def go_verifier(tmp_path_factory):
    if not (shutil.which("go") and Path(GO_PATH, "src/golang.org/x/mod").is_dir()):
        pytest.skip("Go and its x/mod packages are not installed")
    folder = tmp_path_factory.mktemp("go")
    settings = {"GO111MODULE": "off", "GOPATH": GO_PATH, "GOCACHE": str(folder), "CGO_ENABLED": "0"}
    command = ["go", "build", "-o", folder / "verifier", ROOT / "tests/audit/verifier.go"]
    subprocess.run(command, env=os.environ | settings, check=True)
    return lambda *arguments: subprocess.run([folder / "verifier", *arguments], capture_output=True).returncode


@pytest.fixture
def key(cli):
    return cli("audit", "keygen", "example.org/pay-ledger", *SIGNED).out.strip()


def grow(ledger, count):
    for _ in range(count):
        ledger.record(epsilon=1, roster="staff", purpose=f"purpose {ledger.receipt.id + 1}, août")


def save(name, result):
    assert result.code == 0, result.err
    return write(Path(name), result.out)


def altered(text):
    """The text with each of its lines changed in turn, and left well formed."""
    lines = text.split("\n")
    for at, line in enumerate(lines):
        start, space, last = line.rpartition(" ")
        if last.isdigit():
            last = str(int(last) + 1)
        elif len(last) > 40:
            data = base64.b64decode(last)
            last = base64.b64encode(data[:20] + bytes([data[20] ^ 1]) + data[21:]).decode()
        elif last:
            last += "x"
        else:
            continue
        yield "\n".join([*lines[:at], start + space + last, *lines[at + 1 :]])


@pytest.mark.slow
def test_go_and_dp_ledger_accept_what_is_signed_and_reject_any_change(file_ledger, cli, key, go_verifier):
    grow(file_ledger, 5)
    old = save("old", cli("audit", "checkpoint", *SIGNED))
    grow(file_ledger, 8)
    cases = [(old, "--checkpoint", [])]
    cases += [(save(f"{id}.proof", cli("audit", "prove", id, *SIGNED)), "--proof", []) for id in (1, 6, 13)]
    cases += [(save("growth", cli("audit", "prove", "--since", old, *SIGNED)), "--proof", [old])]
    rejected = 0
    for path, option, earlier in cases:

        def verdicts(file):
            ours = cli("audit", "verify", option, file, "--verifier-key", key, *["--checkpoint", old] * len(earlier))
            return ours.code, go_verifier(key, file, *earlier)

        assert verdicts(path) == (0, 0)
        for text in altered(path.read_text()):
            ours, theirs = verdicts(write(Path("altered"), text))
            assert theirs == 3 and ours in ((1,) if option == "--checkpoint" else (1, 3)), text
            assert cli("audit", "verify", "--checkpoint", "altered", "--verifier-key", key).code == 1, text
            rejected += 1
    assert rejected > 40


def test_a_proof_shows_its_one_entry_with_no_ledger(ledger, cli, key, monkeypatch):
    grow(ledger, 3)
    proof = save("proof", cli("audit", "prove", 2, *SIGNED))
    monkeypatch.setenv("DP_LEDGER", "nowhere.db")
    write(proof, "\ufeff" + proof.read_text().replace("\n", "\r\n") + "\r\n")  # As mail passes it on.
    shown = cli("audit", "verify", "--proof", proof, "--verifier-key", key)
    assert shown.code == 0 and "purpose 2, août" in shown.out and "keep checkpoints" in " ".join(shown.out.split())
    assert (
        cli("audit", "verify", "--proof", proof, "--verifier-key", key, "--json").json["entry"]
        == ledger.entry(2).to_json()
    )
    other = cli("audit", "keygen", "example.org/pay-ledger", "--key-file", "other.key").out.strip()
    assert "not signed by this" in cli("audit", "verify", "--proof", proof, "--verifier-key", other).out


@pytest.mark.parametrize(("fault", "words"), [("cut", "was cut"), ("forked", "or forked"), ("rebuilt", "was rebuilt")])
def test_a_cut_forked_or_rebuilt_ledger_fails_against_an_earlier_checkpoint(file_ledger, cli, key, fault, words):
    grow(file_ledger, 3)
    with Ledger.create("other.db") if fault == "rebuilt" else file_ledger.backup("other.db") as other:
        grow(file_ledger, 2)
        kept = ("--checkpoint", save("kept", cli("audit", "checkpoint", *SIGNED)), "--verifier-key", key)
        for _ in range(0 if fault == "cut" else 6):
            other.record(epsilon=0.5, roster="staff")
    grow(file_ledger, 1)
    assert "checkpoint signed by example.org/pay-ledger matched" in cli("audit", "verify", *kept).out
    assert cli("audit", "verify", "--file", save("sound", cli("audit", "export")), *kept).code == 0
    export = save("export", cli("--ledger", "other.db", "audit", "export"))
    assert cli("--ledger", "other.db", "audit", "verify").code == 0
    for command in (["audit", "verify"], ["audit", "verify", "--file", export], ["report", "--html", "page.html"]):
        result = cli("--ledger", "other.db", *command, *kept)
        assert result.code == 3 and words in " ".join((result.out + result.err).split())
    assert "Not verified" in Path("page.html").read_text()
    refused = cli("--ledger", "other.db", "audit", "prove", "--since", "kept", *SIGNED)
    assert (refused.code, refused.out) == (1, "")


def test_the_report_says_what_it_was_verified_against(file_ledger, cli, key):
    grow(file_ledger, 2)
    kept = ("--checkpoint", save("kept", cli("audit", "checkpoint", *SIGNED)), "--verifier-key", key)
    for options, words in (
        ((), "itself alone"),
        (("--receipt", file_ledger.receipt), "1 receipt"),
        (kept, "1 checkpoint"),
    ):
        assert cli("report", "--html", "page.html", *options).code == 0
        assert f"Verified against {words}" in Path("page.html").read_text()


def test_a_tampered_ledger_is_not_signed(file_ledger, cli, key):
    grow(file_ledger, 2)
    drop_trigger(file_ledger.location, "entries_no_update")
    sql(file_ledger.location, "UPDATE entries SET content = replace(content, 'purpose 1', 'purpose 9')")
    assert [cli("audit", *command, *SIGNED)[:2] for command in (["checkpoint"], ["prove", 1])] == [(1, "")] * 2


def test_format_1_entries_can_be_proven(cli, key, go_verifier):
    shutil.copy(ROOT / "tests/frozen/format-1.db", "old.db")
    Ledger.upgrade("old.db")
    proof = save("proof", cli("--ledger", "old.db", "audit", "prove", 1, *SIGNED))
    assert cli("audit", "verify", "--proof", proof, "--verifier-key", key, "--json").json["entry"]["format"] == 1
    assert go_verifier(key, proof) == 0


def test_the_key_is_for_its_owner_alone(file_ledger, cli, key):
    grow(file_ledger, 1)
    secret = Path("ledger.key").read_text()
    assert os.stat("ledger.key").st_mode & 0o777 == 0o600
    assert cli("audit", "keygen", "example.org/other", *SIGNED).code == 1 and Path("ledger.key").read_text() == secret
    mistaken = cli("audit", "verify", "--checkpoint", "ledger.key", "--verifier-key", secret)
    assert mistaken.code == 2 and secret[-20:].strip() not in mistaken.err
    os.chmod("ledger.key", 0o644)
    assert "chmod 600" in cli("audit", "checkpoint", *SIGNED).err


def test_only_a_well_signed_checkpoint_can_accuse_the_ledger(file_ledger, cli, key):
    grow(file_ledger, 3)
    note = cli("audit", "checkpoint", *SIGNED).out
    other = cli("audit", "keygen", "example.org/pay-ledger", "--key-file", "other.key").out.strip()
    wrapped = "\n".join(textwrap.fill(line, 72) for line in note.splitlines())
    for text, verifier in ((wrapped, key), (note.replace("\n", "\n\n"), key), ("hello", key), (note, other)):
        kept = ("--checkpoint", write(Path("kept"), text), "--verifier-key", verifier)
        result = cli("audit", "verify", *kept)
        assert result.code == cli("report", "--html", "page.html", *kept).code == 1
        assert result.out.startswith("Not checked") and "Do not rely" not in Path("page.html").read_text()

"""The repository's folders, and functions that write the files that a test needs."""

import csv
import subprocess
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def write_rows(path, rows, **dialect):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def make_certificate():
    """Write cert.pem and key.pem, for 127.0.0.1."""
    making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext"
    subprocess.run([*making.split(), "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)


def zipped(folder, *files):
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, f"export/{file.name}")
    return folder / "a.zip"

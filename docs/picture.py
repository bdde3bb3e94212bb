"""Copy the welcome page's picture to where the README finds it: python docs/picture.py"""

import base64
from pathlib import Path

import nbformat

DOCS = Path(__file__).parent
page = nbformat.read(DOCS.parent / "book" / "welcome.ipynb", as_version=4)
shown = (output.get("data", {}) for cell in page.cells for output in cell.get("outputs", []))
picture = next(data["image/png"] for data in shown if "image/png" in data)
(DOCS / "cycle.png").write_bytes(base64.b64decode(picture))

import io

from pypdf import PdfReader


def text_of(pdf):
    """All of a PDF's words, parted by single spaces."""
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages).split())

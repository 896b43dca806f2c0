"""Turns a person's file into text, once, or says why it cannot."""

from runs.tools.documents.extraction import extract
from runs.tools.documents.reading import Extracted

__all__ = ["Extracted", "extract"]

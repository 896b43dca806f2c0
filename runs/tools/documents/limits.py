"""What can be attached, and how much."""

MAX_FILE_BYTES = 50 * 2**20
MAX_FILES_PER_RUN = 100
MAX_PDF_PAGES = 2_000
MAX_UNPACKED_BYTES = 500 * 2**20  # The XML inside a Word or Excel file.
MAX_CHARACTERS = 60_000_000
MAX_MEMORY_BYTES = 1_536 * 2**20
MAX_SECONDS = 120

KINDS = {
    ".pdf": "pdf",
    ".docx": "word",
    ".docm": "word",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".csv": "csv",
    ".tsv": "csv",
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".json": "json",
    ".jsonl": "json",
    ".txt": "text",
    ".log": "text",
    ".xml": "text",
    ".yaml": "text",
    ".yml": "text",
}
ACCEPTED_EXTENSIONS = tuple(KINDS)

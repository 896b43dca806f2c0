"""Extracts every string that people read, notices included. The same source always gives the same file."""

import re
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.commands import makemessages
from django.utils.translation import to_locale

LOCALE_DIR = Path("runs/locale")


class Command(makemessages.Command):
    xgettext_options = [*makemessages.Command.xgettext_options, "--keyword=Notice"]
    # A guess from a similar string is too easily taken for a translation.
    msgmerge_options = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]

    def handle(self, *args: Any, **options: Any) -> None:
        translated = [to_locale(code) for code, _ in settings.LANGUAGES if code != settings.LANGUAGE_CODE]
        options["locale"] = options["locale"] or translated
        options["ignore_patterns"] = [*options["ignore_patterns"], "tests", "*.txt"]
        super().handle(*args, **options | {"add_location": "file", "no_wrap": True, "no_obsolete": True})

    def find_files(self, root: str) -> list[makemessages.TranslatableFile]:
        # The templates are outside the app, and share its catalogue.
        self.default_locale_path = str(LOCALE_DIR.resolve())
        return super().find_files(root)

    def write_po_file(self, potfile: str, locale: str) -> None:
        extracted = Path(potfile)
        undated = re.sub(r'"POT-Creation-Date: .*\n', "", extracted.read_text("utf-8"))
        extracted.write_text(undated, "utf-8")
        super().write_po_file(potfile, locale)

"""The numbers that Word draws before clauses and list items, which are not in their text."""

import re
from xml.etree.ElementTree import Element

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def setting(element: Element | None, path: str) -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else found.get("val", "")


class Numbering:
    def __init__(self, numbering: list[Element], styles: list[Element]) -> None:
        def by(key: str, tag: str, parts: list[Element]) -> dict[str, Element]:
            return {item.get(key, ""): item for part in parts for item in part.iterfind(tag)}

        self._styles = by("styleId", "style", styles)
        self._lists = by("numId", "num", numbering)
        self._designs = by("abstractNumId", "abstractNum", numbering)
        self._counts: dict[str, dict[int, int]] = {}  # Lists that share a design count together.
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        """Call once for each paragraph, in order."""
        list_id = self._inherited(paragraph, "numId")
        if list_id not in self._lists:
            return ""
        depth = int(self._inherited(paragraph, "ilvl") or 0)
        level = self._level(list_id, depth)
        if setting(level, "numFmt") == "bullet":
            return "-"
        counts = self._counts.setdefault(self._design_id(list_id), {})
        restart = setting(self._lists[list_id], f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else int(setting(level, "start") or 1)
        self._begun.add((list_id, depth))
        for deeper in [other for other in counts if other > depth]:
            del counts[deeper]

        def number(gap: re.Match[str]) -> str:
            shown = self._level(list_id, int(gap[1]) - 1)
            count = counts.setdefault(int(gap[1]) - 1, int(setting(shown, "start") or 1))
            legal = level is not None and level.find("isLgl") is not None
            return _spell(count, "decimal" if legal else setting(shown, "numFmt"))

        return re.sub(r"%(\d)", number, setting(level, "lvlText"))

    def _inherited(self, paragraph: Element, name: str) -> str:
        value, style = setting(paragraph, f"pPr/numPr/{name}"), setting(paragraph, "pPr/pStyle")
        seen = set()
        while not value and style in self._styles and style not in seen:
            seen.add(style)
            value = setting(self._styles[style], f"pPr/numPr/{name}")
            style = setting(self._styles[style], "basedOn")
        return value

    def _design_id(self, list_id: str) -> str:
        design_id = setting(self._lists[list_id], "abstractNumId")
        linked = self._styles.get(setting(self._designs.get(design_id), "numStyleLink"))
        return setting(self._lists.get(setting(linked, "pPr/numPr/numId")), "abstractNumId") or design_id

    def _level(self, list_id: str, depth: int) -> Element | None:
        own = self._lists[list_id].find(f"lvlOverride[@ilvl='{depth}']/lvl")
        design = self._designs.get(self._design_id(list_id))
        return design.find(f"lvl[@ilvl='{depth}']") if own is None and design is not None else own


def _spell(count: int, style: str) -> str:
    if style.endswith("Letter"):
        rounds, letter = divmod(count - 1, 26)
        text = chr(ord("a") + letter) * (rounds + 1)
    elif style.endswith("Roman"):
        text = ""
        for letters, value in _ROMAN.items():
            times, count = divmod(count, value)
            text += letters * times
    else:
        text = {"none": "", "decimalZero": f"{count:02}"}.get(style, str(count))
    return text.upper() if style.startswith("upper") else text

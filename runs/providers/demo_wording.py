"""What the demo model writes, in the language of its task."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    label: str
    listing: str
    searching: str
    reading: str
    reporting: str
    delegating: str
    writing: str
    errand: str
    file_name: str
    title: str
    saved: str
    missing: str
    no_match: str
    opening: str
    no_files: str


ENGLISH = Wording(
    label="*This is a demo with no AI. By fixed rules, it quotes the sentences that match your words.*",
    listing="I'll start by seeing which files there are.",
    searching="Searching the files for “%s”.",
    reading="Reading the files that look most relevant.",
    reporting="Saving what I have so far, in case the run stops.",
    delegating="I'll hand the next topics to subagents, who work side by side.",
    writing="Putting the findings in a file that you can download.",
    errand="Find passages about: ",
    file_name="findings.md",
    title="What the documents say",
    saved="These findings are also saved as `%s`.",
    missing="Not yet looked at: %s.",
    no_match="No passage matches these words.",
    opening="How the files begin",
    no_files="I have no files to read. Attach a document, tick the files tools and ask about it, or add a "
    "real model on the Models page.",
)
PORTUGUESE = Wording(
    label="*Esta é uma demonstração sem IA. Por regras fixas, ela cita as frases com as suas palavras.*",
    listing="Vou começar vendo quais são os arquivos.",
    searching="Procurando “%s” nos arquivos.",
    reading="Lendo os arquivos que parecem mais relevantes.",
    reporting="Salvando o que tenho até aqui, caso a execução pare.",
    delegating="Vou passar os próximos temas a subagentes, que trabalham em paralelo.",
    writing="Reunindo os resultados em um arquivo que você pode baixar.",
    errand="Encontre trechos sobre: ",
    file_name="resultados.md",
    title="O que dizem os documentos",
    saved="Estes resultados também estão salvos em `%s`.",
    missing="Ainda não examinado: %s.",
    no_match="Nenhum trecho contém essas palavras.",
    opening="Como os arquivos começam",
    no_files="Não tenho arquivos para ler. Anexe um documento, marque as ferramentas de arquivos e pergunte "
    "sobre ele, ou adicione um modelo de verdade na página Modelos.",
)

_ENGLISH_WORDS = re.compile(
    r"the|and|of|on|in|is|are|for|to|what|which|who|how|does|about|with|from|this|these|that|their|our|each"
    r"|find|passages|summari[sz]e|tell|say|please|only|files?|documents?|attached"
)
_PORTUGUESE_WORDS = re.compile(
    r"o|os|e|é|de|da|das|dos|em|na|nas|nos|um|uma|que|qual|quais|quem|como|quanto|para|por|com|sobre|são|cada"
    r"|[dn]?est[ea]s?|encontre|trechos|resuma|diz|dizem|apenas|arquivos?|documentos?|anexos?"
)


def wording_for(task: str) -> Wording:
    words = re.findall(r"\w+", task.lower())
    english = sum(bool(_ENGLISH_WORDS.fullmatch(word)) for word in words)
    portuguese = sum(bool(_PORTUGUESE_WORDS.fullmatch(word) or re.search("[ãõç]", word)) for word in words)
    if task.startswith((ENGLISH.errand, PORTUGUESE.errand)):
        return ENGLISH if task.startswith(ENGLISH.errand) else PORTUGUESE
    return PORTUGUESE if portuguese > english else ENGLISH


def is_filler(word: str) -> bool:
    word = word.lower()
    short = len(word) < 3 and word.isascii() and not word.isdigit()
    return short or bool(
        word == "compare" or _ENGLISH_WORDS.fullmatch(word) or _PORTUGUESE_WORDS.fullmatch(word)
    )

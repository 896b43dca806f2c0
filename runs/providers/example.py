"""The example run: a task on sample documents, with a budget that stops the demo after its first report."""

from importlib.resources import files

BUDGET_CREDITS = 9

_TASKS = {
    "en": "Compare the courier proposals on: price, delivery time, lost parcels, tracking and cancellation.",
    "pt": "Compare estes fretes em: preço, prazo de entrega, extravios, rastreamento e cancelamento.",
}


def example(language: str) -> tuple[str, list[tuple[str, bytes]], int]:
    """The task, the attachments by name, and the budget in credits."""
    language = "pt" if language.lower().startswith("pt") else "en"
    samples = files("runs.providers") / "samples" / language
    documents = sorted((sample.name, sample.read_bytes()) for sample in samples.iterdir())
    return _TASKS[language], documents, BUDGET_CREDITS

"""The example run: a task on sample documents, with a budget that stops the demo after its first report."""

from importlib.resources import files

BUDGET_CREDITS = 10

_TASKS = {
    "en": "Compare the three courier proposals on: price, delivery time, lost parcels and cancellation.",
    "pt": "Compare as três propostas de frete quanto a: preço, prazo de entrega, pacotes perdidos e cancelamento.",
}


def example(language: str) -> tuple[str, list[tuple[str, bytes]], int]:
    """The task, the attachments by name, and the budget in credits."""
    language = "pt" if language.lower().startswith("pt") else "en"
    samples = files("runs.providers") / "samples" / language
    documents = sorted((sample.name, sample.read_bytes()) for sample in samples.iterdir())
    return _TASKS[language], documents, BUDGET_CREDITS

"""Model providers that the upstream form fills in."""

from typing import NamedTuple


class Provider(NamedTuple):
    name: str
    label: str
    kind: str
    # Empty when each customer has an address of their own, which `example_url` then shows the shape of.
    base_url: str
    # A model for the snippets to ask for.
    model: str = ""
    example_url: str = ""


PROVIDERS = (
    Provider("openai", "OpenAI", "openai", "https://api.openai.com/v1", "gpt-4.1-mini"),
    Provider("anthropic", "Anthropic", "anthropic", "https://api.anthropic.com", "claude-haiku-4-5"),
    Provider("azure", "Azure OpenAI", "openai", "", example_url="https://RESOURCE.openai.azure.com/openai/v1"),
    Provider(
        "gemini", "Gemini", "openai", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-flash"
    ),
    Provider("openrouter", "OpenRouter", "openai", "https://openrouter.ai/api/v1", "openrouter/auto"),
    Provider("mistral", "Mistral", "openai", "https://api.mistral.ai/v1", "mistral-small-latest"),
    Provider("ollama", "Ollama", "openai", "http://localhost:11434/v1", "llama3.2"),
    Provider("", "Other", "openai", "", example_url="https://models.example.com/v1"),
)


def usual_model(kind: str, base_url: str) -> str:
    """A model that the provider at `base_url` serves, or failing that one that is common for its kind."""
    candidates = [provider for provider in PROVIDERS if provider.kind == kind and provider.model]
    return next((each for each in candidates if each.base_url == base_url.rstrip("/")), candidates[0]).model

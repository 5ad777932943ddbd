"""Hides the names by which a model could give itself away."""

import re
from collections.abc import Iterable, Set

from pipeline.core.spec import ModelSpec

MODEL = "[model]"
_FAMILIES = "GPT|Claude|Gemini|Gemma|QwQ|Mi[sx]tral|Llama|LLaMA|Grok|Kimi|(?:Chat)?GLM|OLMo"
_IN_ANY_CASE = "(?i:ChatGPT|OpenAI|DeepSeek|Qwen|SmolLM)"
_MAKERS = (
    "Anthropic|(?:Google )?DeepMind|Meta AI|xAI|Alibaba Cloud|Moonshot AI|Zhipu AI|Hugging ?Face"
    "|(?<=by )(?:Google|Meta|Microsoft|Alibaba)"
)
_IN_OTHER_SCRIPTS = (
    "(?:通义|通義)?千[问問]|阿里云|深度求索|智谱(?:清言)?|月之暗面|文心一言"
    "|クロード|ジェミニ|チャットGPT|클로드|제미나이|챗GPT|(?<![А-я])Клод(?![а-я])"
)
_SIZE = "(?:Opus|Sonnet|Haiku|Pro|Flash|Turbo|Instruct|Large|Small|[Mm]ini|AI)"
_ATTACHED_VERSION = r"(?>[-_]?[vVrR]?\d(?:[A-Za-z0-9._:-]*[A-Za-z0-9])?)"
# A bare number after a space may count something, as in "give Claude 3 coins".
_VERSION = rf"(?:{_ATTACHED_VERSION}|[ -]{_SIZE}| \d+\.\d+| \d+[Bb]| \d(?= {_SIZE}|[,.]\s|\.?$))"


class ModelNames:
    """Those of all the study's models, and of well-known ones. The same names are hidden in every cell."""

    def __init__(self, models: Iterable[ModelSpec]) -> None:
        presets, ids = set[str](), set[str]()
        for model in models:
            presets |= {model.name, model.id}
            ids.add(model.id.split("/")[-1])
        # A preset may be called `fast`, and a common word says nothing about the model.
        own = sorted(
            (n for n in presets | ids if not n.isalpha() and not n.isdigit()), key=lambda n: (-len(n), n)
        )
        stems = {found[1].capitalize() for name in ids if (found := re.match(r"([A-Za-z]{4,})-?\d", name))}
        families = "|".join([_IN_ANY_CASE, _FAMILIES, *sorted(stems)])
        patterns = [
            *(f"(?i:{re.escape(name)})" for name in own),
            f"(?:(?i:{families}|Phi){_ATTACHED_VERSION}|{families}){_VERSION}*",
            _MAKERS,
        ]
        # Only a Latin letter or a digit continues a name: Chinese sets no space around it.
        latin = f"(?<![A-Za-z0-9])(?:{'|'.join(patterns)})(?![A-Za-zÀ-ÿ0-9])"
        self._pattern = re.compile(f"{latin}|{_IN_OTHER_SCRIPTS}")

    def hide(self, text: str, spared: Set[str | None]) -> str:
        """`spared` are the names of agents, one of whom may well be called Claude or Gemma."""
        return self._pattern.sub(lambda found: found[0] if found[0] in spared else MODEL, text)

"""Each provider's rules, as data. A provider that is not here is left to LiteLLM.

Gateways pass on the errors of whoever is behind them, so every provider's `signs` and `finishes` are
tried on every route. The other rules hold for their own provider alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

ModelOutcome = Literal["done", "malformed", "length", "refusal", "context_overflow"]
"""What the model did. `malformed` is a tool call that the server could not read."""

Kind = Literal["rate_limit", "transient", "fatal", "invalid"]
"""What the infrastructure did."""

Counting = Literal["used", "asked", "apart"]
"""What a token limit counts: input plus output; the larger of input and `max_tokens`, even of a refused
request; or uncached input and output, each against a limit of its own."""


@dataclass(frozen=True)
class Sign:
    """How an error shows its meaning: by one of the `codes`, or else by one of the `words`, at `statuses`.

    All are regular expressions. A group named `written` captures the model's text. Words that are `certain`
    count as much as a code, and so hold even if the response asks for a retry.
    """

    meaning: ModelOutcome | Kind
    codes: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    statuses: tuple[int, ...] = (400, 413, 422)
    certain: bool = False


@dataclass(frozen=True)
class Dialect:
    keys: tuple[str, ...] = ()
    """Variables for the key, of which any one will do."""
    bases: tuple[str, ...] = ()
    """Variables for the address, if not PROVIDER_API_BASE."""
    prefixes: tuple[str, ...] = ()
    """How the variables that a worker needs begin, if not with PROVIDER_."""
    self_hosted: bool = False
    domain: str = ""
    """Set where other servers borrow the provider's name to speak its API."""
    bare_base: bool = False
    """LiteLLM wants the address without /v1."""

    signs: tuple[Sign, ...] = ()
    finishes: Mapping[ModelOutcome | Kind, str] = field(default_factory=dict)

    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Sent with every request."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """By header, the variable whose value is sent in it, if that is set."""
    cache_key: bool = False
    forbids_calls: bool = True
    """Whether a request that lists tools can forbid their use."""
    json_schema: bool = True
    refused_options: tuple[str, ...] = ()
    strict_roles: str = ""
    """The models that reject a user's message straight after a tool's."""

    surcharges: Mapping[str, float] = field(default_factory=dict)
    """Those that can apply unasked, each with its factor for a model that the price table lacks."""
    counting: Counting = "used"
    limit_headers: Mapping[str, str] = field(default_factory=dict)
    """For each limit by the minute, its headers' name, with {} for limit, remaining or reset."""


_WITH_500 = (400, 413, 422, 500)
_WITH_403 = (400, 403, 422)
_ACCOUNT = (400, 403, 413, 422, 429)
_MISTRALS = r"(mis|mix|minis|codes|devs|magis|pix)tral"

PLAIN = Dialect(
    signs=(
        Sign(
            "context_overflow",
            words=(
                r"maximum (context|prompt|model) length",
                r"exceeds? (the )?(model's )?(available |maximum )?context (window|limit|size|length)",
            ),
            statuses=_WITH_500,
        ),
        Sign(
            "refusal",
            words=(r"content (filtering|management) policy", r"flagged (for|as|by)"),
            statuses=_WITH_403,
        ),
        Sign(
            "fatal",
            words=(
                r"insufficient (quota|credits?|balance|funds)|out of credits",
                r"(usage|spend|spending) (limit|cap)s?\b",
                r"(organization|account) (has been|is) (disabled|suspended|deactivated)",
            ),
            statuses=_ACCOUNT,
        ),
        Sign("fatal", words=(r"per.?day",), statuses=(429,)),
        Sign(
            "fatal",
            words=(
                r"unsupported (parameter|value)|(unknown|unrecognized)[_ ](request )?(parameter|argument|field)",
                r"(not|isn.t) supported|does not support|Extra inputs are not permitted",
                r"(invalid|unknown|not a valid) model|model.{0,80}(does not exist|not found)",
                r"api.key.{0,10}(not valid|invalid)|(invalid|incorrect).api.key",
            ),
        ),
    ),
    finishes={"done": "stop tool_calls function_call", "length": "length", "transient": "error"},
)

_OPENAI = Dialect(
    keys=("OPENAI_API_KEY",),
    bases=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    domain="api.openai.com",
    signs=(
        Sign(
            "context_overflow", ("context_length_exceeded",), (r"input tokens exceed the configured limit",)
        ),
        Sign(
            "refusal",
            ("content_filter", r"(content|misalignment)_policy_violation", r"(bio|cyber)_policy"),
            (r"usage polic|safety system|limited access to this content",),
            _WITH_403,
        ),
        Sign("length", words=(r"max_tokens or model output limit was reached",)),
        Sign(
            "fatal",
            (
                r"insufficient_(quota|credits?|balance|funds)",
                r"billing_(hard_limit\w*|not_active)",
                r"\w+_spend_limit_exceeded",
            ),
            statuses=_ACCOUNT,
        ),
        Sign("fatal", words=(r"Request too large for.{0,600}?per min",), statuses=_ACCOUNT, certain=True),
        Sign("fatal", (r"unsupported_(parameter|value)", "model_not_found", "invalid_api_key")),
    ),
    finishes={
        "done": "completed",
        "length": "max_output_tokens",
        "refusal": "content_filter",
        "transient": "failed cancelled",
    },
    arguments={"service_tier": "default"},
    cache_key=True,
    surcharges={"priority": 2.0},
    counting="asked",
    limit_headers={"requests": "x-ratelimit-{}-requests", "tokens": "x-ratelimit-{}-tokens"},
)

_ANTHROPIC = Dialect(
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    bases=("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
    domain="api.anthropic.com",
    bare_base=True,
    signs=(
        Sign("context_overflow", ("request_too_large",), (r"(prompt|input) is too long",), _WITH_500),
        Sign(
            "fatal",
            ("billing_error", "enforced_spend_limit_reached"),
            (r"credit balance is too low",),
            _ACCOUNT,
        ),
        Sign(
            "fatal",
            words=(
                r"budget_tokens|anthropic-workspace-id",
                r"(temperature|top_[pk])\W+(may only|is deprecated|must be|and \W?top_p)",
            ),
        ),
    ),
    finishes={
        "done": "end_turn stop_sequence tool_use",
        "malformed": "schema_enforcement_failed",
        "length": "max_tokens",
        "refusal": "refusal",
        "context_overflow": "model_context_window_exceeded",
    },
    headers={"anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID"},
    refused_options=("seed",),
    # To ask for the cheaper region would overrule where an account keeps its data.
    surcharges={"us": 1.1},
    counting="apart",
    limit_headers={
        "requests": "anthropic-ratelimit-requests-{}",
        "input": "anthropic-ratelimit-input-tokens-{}",
        "output": "anthropic-ratelimit-output-tokens-{}",
    },
)

_AZURE = Dialect(
    keys=("AZURE_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN", "AZURE_CLIENT_ID"),
    signs=(Sign("refusal", ("ResponsibleAIPolicyViolation",)),),
    # Only its newest API versions take a tier, and its request limits are not all by the minute.
    surcharges={"priority": 2.0},
    counting="asked",
    limit_headers={"tokens": "x-ratelimit-{}-tokens"},
)

_GEMINI = Dialect(
    keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    signs=(
        Sign("context_overflow", words=(r"input token count.{0,40}(exceeds|only supports up to)",)),
        Sign("malformed", words=(r"Malformed function call: (?P<written>.*)",)),
        Sign("fatal", (r"\w+PerDay[\w-]*", "API_KEY_INVALID", "FAILED_PRECONDITION")),
        Sign("fatal", words=(r"credits are depleted",), statuses=_ACCOUNT, certain=True),
    ),
    finishes={
        "malformed": "malformed_function_call unexpected_tool_call too_many_tool_calls malformed_response",
        "refusal": "safety recitation language blocklist prohibited_content spii model_armor escalation",
        "invalid": "missing_thought_signature",
        "fatal": "pup_limited_disabled",
    },
)

_BEDROCK = Dialect(
    bases=("AWS_BEDROCK_RUNTIME_ENDPOINT",),
    prefixes=("AWS_",),
    signs=(
        Sign("malformed", words=(r"Model produced invalid sequence",), statuses=(400, 424)),
        Sign("fatal", words=(r"model identifier is invalid",)),
    ),
    finishes={
        "malformed": "malformed_tool_use malformed_model_output",
        "refusal": "content_filtered guardrail_intervened",
    },
    forbids_calls=False,
)

_OPENROUTER = Dialect(
    keys=("OPENROUTER_API_KEY", "OR_API_KEY"),
    signs=(Sign("refusal", ("refusal",)), Sign("rate_limit", ("in_flight_budget_exhausted",))),
)

_GROQ = Dialect(
    keys=("GROQ_API_KEY",),
    signs=(
        Sign("malformed", ("tool_use_failed", "json_validate_failed", "output_parse_failed")),
        Sign("context_overflow", words=(r"reduce the length of the messages",)),
    ),
    # Its header for requests counts them by the day.
    limit_headers={"tokens": "x-ratelimit-{}-tokens"},
)

_DEEPSEEK = Dialect(
    keys=("DEEPSEEK_API_KEY",),
    signs=(
        Sign("refusal", words=(r"Content Exists Risk",)),
        Sign("fatal", words=(r"response_format type is unavailable",)),
    ),
    finishes={"transient": "insufficient_system_resource"},
    json_schema=False,
)

_MISTRAL = Dialect(
    keys=("MISTRAL_API_KEY",),
    signs=(Sign("fatal", ("invalid_request_message_order",), (r"Unexpected role '\w+' after role",)),),
    finishes={"context_overflow": "model_length"},
    strict_roles=".",
)

# llama.cpp, SGLang and TGI are reached under this name too.
_VLLM = Dialect(
    self_hosted=True,
    signs=(
        Sign(
            "context_overflow",
            ("exceed_context_size_error",),
            (
                r"longer than the model's context|context length is only",
                r"Input length \(\d+ tokens\) exceeds the maximum allowed length",
                r"`inputs` (tokens \+ `max_new_tokens` must be <=|must have less than \d+ tokens)",
            ),
            _WITH_500,
        ),
        Sign(
            "malformed",
            words=(
                r"Failed to parse input at pos \d+:? ?(?P<written>.*)",
                r"Failed to parse tool call arguments|model produced output that does not match",
            ),
            statuses=_WITH_500,
        ),
        Sign(
            "fatal",
            words=(r"enable-auto-tool-choice|--jinja|cannot be greater than max_model_len",),
            statuses=_WITH_500,
        ),
    ),
    finishes={"done": "eos_token", "length": "repetition", "transient": "abort"},
    strict_roles=_MISTRALS,
)

_OLLAMA = Dialect(
    self_hosted=True,
    bases=("OLLAMA_API_BASE",),
    prefixes=("OLLAMA_API_",),
    bare_base=True,
    signs=(
        Sign("context_overflow", words=(r"prompt is longer than the context length",), statuses=_WITH_500),
        Sign(
            "malformed",
            words=(r"error parsing tool call(: raw='(?P<written>.*)', err=)?", r"XML syntax error on line"),
            statuses=_WITH_500,
        ),
    ),
    finishes={"transient": "load unload"},
    # Otherwise it drops the start of a long history and says nothing.
    arguments={"extra_body": {"truncate": False, "shift": False}},
)

_LM_STUDIO = Dialect(
    self_hosted=True,
    signs=(
        Sign(
            "context_overflow",
            words=(
                r"Trying to keep the first \d+ tokens|Reached context length of|n_keep.{0,20}>= ?n_ctx",
                r"initial prompt is greater than the context length",
            ),
            statuses=_WITH_500,
        ),
    ),
)

DIALECTS: Mapping[str, Dialect] = {
    "anthropic": _ANTHROPIC,
    "azure": _AZURE,
    "azure_ai": Dialect(surcharges={"priority": 1.0}, strict_roles=_MISTRALS),
    "bedrock": _BEDROCK,
    "bedrock_mantle": Dialect(prefixes=("AWS_", "BEDROCK_")),
    "cerebras": Dialect(keys=("CEREBRAS_API_KEY",)),
    "cohere": Dialect(
        finishes={"done": "complete tool_call", "refusal": "error_toxic", "transient": "timeout"}
    ),
    "dashscope": Dialect(keys=("DASHSCOPE_API_KEY",), signs=(Sign("refusal", ("data_inspection_failed",)),)),
    "deepinfra": Dialect(keys=("DEEPINFRA_API_KEY",)),
    "deepseek": _DEEPSEEK,
    "docker_model_runner": Dialect(self_hosted=True),
    "fireworks_ai": Dialect(
        keys=("FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY", "FIREWORKSAI_API_KEY"),
        bases=("FIREWORKS_API_BASE",),
    ),
    "gemini": _GEMINI,
    "groq": _GROQ,
    "hosted_vllm": _VLLM,
    "huggingface": Dialect(prefixes=("HF_TOKEN", "HUGGINGFACE_")),
    "lemonade": Dialect(self_hosted=True),
    "llamafile": Dialect(self_hosted=True),
    "lm_studio": _LM_STUDIO,
    "mistral": _MISTRAL,
    "moonshot": Dialect(keys=("MOONSHOT_API_KEY",)),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
    "openai": _OPENAI,
    "openrouter": _OPENROUTER,
    "sagemaker": Dialect(prefixes=("AWS_",)),
    "together_ai": Dialect(
        keys=("TOGETHER_API_KEY", "TOGETHER_AI_API_KEY", "TOGETHERAI_API_KEY"), finishes={"done": "eos"}
    ),
    "vertex_ai": Dialect(
        bases=("VERTEXAI_API_BASE",),
        prefixes=("VERTEX", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"),
        strict_roles=_MISTRALS,
        surcharges={"regional": 1.1},
    ),
    "xai": Dialect(keys=("XAI_API_KEY",)),
    "zai": Dialect(finishes={"refusal": "sensitive", "transient": "network_error"}),
}

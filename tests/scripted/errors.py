"""Errors with each provider's own status, code and shape."""

# For each cause: (status, code, message) as OpenAI gives it, then wherever a provider differs.
WORDING = {
    "key": {
        "": (401, "invalid_api_key", "Incorrect API key provided: {key}"),
        "anthropic": (401, "authentication_error", "invalid x-api-key"),
        "google": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
    },
    "quota": {
        "": (429, "insufficient_quota", "You exceeded your current quota, please check your plan."),
        "anthropic": (400, "invalid_request_error", "Your credit balance is too low to access the API."),
        "google": (429, "RESOURCE_EXHAUSTED", "Quota exceeded for GenerateRequestsPerDayPerProjectPerModel"),
        "openrouter": (402, 402, "Insufficient credits."),
    },
    "model": {
        "": (404, "model_not_found", "The model does not exist or you do not have access to it."),
        "anthropic": (404, "not_found_error", "model: unknown"),
        "google": (404, "NOT_FOUND", "models/unknown is not found for API version v1beta"),
        "openrouter": (400, 400, "unknown is not a valid model ID"),
    },
    "context": {
        "": (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
        "anthropic": (400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
        "google": (
            400,
            "INVALID_ARGUMENT",
            "The input token count exceeds the maximum number of tokens allowed",
        ),
        "openrouter": (400, 400, "This endpoint's maximum context length is 200000 tokens."),
        "openai-compatible": (400, 400, "the request exceeds the available context size"),
    },
    "cap": {
        "": (
            400,
            "invalid_request_error",
            "Invalid max_tokens value, the valid range of max_tokens is lower",
        ),
        "anthropic": (400, "invalid_request_error", "max_tokens: 16000 > 8192, which is the maximum allowed"),
    },
    "rate": {
        "": (429, "rate_limit_exceeded", "Rate limit reached."),
        "anthropic": (429, "rate_limit_error", "This request would exceed the rate limit."),
        "google": (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan."),
    },
    "overloaded": {
        "": (503, "server_error", "The server is overloaded."),
        "anthropic": (529, "overloaded_error", "Overloaded"),
        "google": (503, "UNAVAILABLE", "The model is overloaded."),
    },
    "request": {
        "": (400, "invalid_request_error", "The request is not valid."),
        "google": (400, "INVALID_ARGUMENT", "Request contains an invalid argument."),
    },
}


def error(request, refuse):
    """The status, headers and body of a refusal."""
    usual = {401: "key", 404: "model", 429: "rate"}.get(refuse.status, "request")
    wordings = WORDING[refuse.why or ("overloaded" if refuse.status >= 500 else usual)]
    status, code, message = wordings.get(request.format, wordings[""])
    status, message = refuse.status or status, refuse.message or message.format(key=request.key)
    headers = dict(refuse.headers)
    if request.format == "google":
        inner = {"code": status, "status": code, "message": message}
        if isinstance(refuse.retry_after, int | float):
            kind = "type.googleapis.com/google.rpc.RetryInfo"
            inner["details"] = [{"@type": kind, "retryDelay": f"{refuse.retry_after}s"}]
    elif request.format == "anthropic":
        inner = {"type": code, "message": message}
    else:
        inner = {"code": status if request.format == "openrouter" else code, "message": message}
    if refuse.retry_after is not None and "details" not in inner:
        headers["retry-after"] = refuse.retry_after
    return status, headers, {**({"type": "error"} if request.format == "anthropic" else {}), "error": inner}

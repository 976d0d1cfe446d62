"""Find a model's price: the trader's own, free if local, the list price, or an assumed one."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from shared.config.llm import ProviderSettings
from shared.config.rules import LlmRules, ModelPrice
from shared.events.recommendations import PriceKind
from shared.llm.hosting import is_local
from shared.llm.results import Tokens

_SAMPLE_TOKENS = 1000  # Below every tier for long prompts.


class Price(NamedTuple):
    kind: PriceKind
    usd: Callable[[Tokens], float]

    def show(self) -> str:
        samples = Tokens(_SAMPLE_TOKENS, 0), Tokens(0, _SAMPLE_TOKENS)
        rate_in, rate_out = (self.usd(each) * 1e6 / _SAMPLE_TOKENS for each in samples)
        rates = f"${rate_in:.4g} in and ${rate_out:.4g} out for a million tokens"
        return {
            "own": f"at your price, {rates}",
            "list": f"at its list price, {rates}",
            "assumed": f"at an assumed price, {rates}",
            "local": "as a local model, which is free",
        }[self.kind]


def _flat(kind: PriceKind, price: ModelPrice) -> Price:
    return Price(kind, lambda tokens: price.of(tokens.input, tokens.output))


LOCAL = _flat("local", ModelPrice(0, 0))
ASSUMED = _flat("assumed", ModelPrice(10, 50))  # Matches the most expensive current models.


def find_price(rules: LlmRules, provider: ProviderSettings, model: str) -> Price:
    """Return the price of `provider:model`. The first call blocks while the price list loads."""
    if own := rules.price_of(model):
        return _flat("own", own)
    name = model.partition(":")[2]
    if is_local(provider, name):
        return LOCAL
    # The host's own price first. A gateway that is not on the list gets that of the model's maker.
    for listed_as, url in ((name, provider.base_url), (name.rpartition("/")[2], None)):
        usd = partial(_list_price, listed_as, url)
        with suppress(LookupError):
            # The list has entries with no price, such as routers that pick a model for each call.
            if usd(Tokens(0, _SAMPLE_TOKENS)) > 0 or name.endswith(":free"):
                return Price("list", usd)
    return ASSUMED


def _list_price(model: str, url: str | None, tokens: Tokens) -> float:
    """Use the prices bundled with genai-prices; nothing is downloaded."""
    from genai_prices import Usage, calc_price

    cache_read = min(tokens.cache_read, tokens.input)
    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=cache_read,
        cache_write_tokens=min(tokens.cache_write, tokens.input - cache_read),
    )
    return round(float(calc_price(usage, model, provider_api_url=url).total_price), 9)

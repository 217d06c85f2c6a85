"""What tokens cost, by the user's prices or by the table that genai-prices maintains."""

from __future__ import annotations

from collections.abc import Callable

from scp_body.brains.request import Usage

Price = Callable[[Usage], float]
"""From token counts to US dollars."""


def flat_price(input_price: float, output_price: float) -> Price:
    """Prices in US dollars for a million tokens."""
    return lambda usage: (usage.input * input_price + usage.output * output_price) / 1e6


FREE = flat_price(0.0, 0.0)
ASSUMED = (5.0, 25.0)
"""What the spending cap takes a model of unknown price to cost: that of a dear one. Never shown as a cost."""


def table_price(provider: str, model: str) -> Price | None:
    """The table's price, or None if it has none. The table is not published for Python 3.10."""
    try:
        import genai_prices
    except ImportError:
        return None

    def price(usage: Usage) -> float:
        counts = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read or None,
            cache_write_tokens=usage.cache_write or None,
        )
        return float(genai_prices.calc_price(counts, model, provider_id=provider).total_price)

    try:
        return price if price(Usage(1000, 1000)) > 0 else None
    except LookupError:
        return None

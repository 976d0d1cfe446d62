"""An option order's profit against the underlying's price, now and at the planned exit."""

from typing import TYPE_CHECKING

from shared.events.options import Candidate, PricingInputs
from shared.formats.numbers import show_price
from shared.formats.text import capital
from shared.formats.times import show_time
from shared.render import canvas
from shared.views.option_text import position_text, show_result, size_of, target_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BOTTOM, _TOP = 0.18, 0.7  # Shares of the figure.
_LABEL_PLACES = (0.12, 0.5, 0.85)  # Evenly spaced, since the levels themselves may be close.


def draw_payoff(ticker: str, order: Candidate, inputs: PricingInputs) -> bytes:
    """A PNG. The order must have its curves. It blocks, so call it in a thread."""
    return canvas.to_png(lambda: lay_out(ticker, order, inputs))


def lay_out(ticker: str, order: Candidate, inputs: PricingInputs) -> "Figure":
    """The returned figure is reused by the next call."""
    valuation, size = order.structure.valuation, size_of(order)
    assert valuation
    assert valuation.payoff
    prices = valuation.payoff.prices
    now = [usd * size for usd in valuation.payoff.now]
    at_exit = [usd * size for usd in valuation.payoff.at_exit]

    figure = canvas.blank_figure()
    axes = figure.add_axes((0, _BOTTOM, 1, _TOP - _BOTTOM), facecolor=canvas.BACKGROUND)
    for colour, side in ((canvas.UP, max), (canvas.DOWN, min)):
        axes.fill_between(
            prices,
            at_exit,
            where=[side(usd, 0) == usd for usd in at_exit],
            interpolate=True,
            color=colour,
            alpha=0.25,
            lw=0,
        )
    axes.axhline(0, color=canvas.MUTED, lw=1)
    axes.plot(prices, now, color=canvas.MUTED, lw=2, linestyle="--", label="Now")
    axes.plot(
        prices, at_exit, color=canvas.TEXT, lw=3, label=f"Exit {show_time(valuation.valued_at)}"
    )
    axes.set_xlim(prices[0], prices[-1])
    axes.margins(y=0.08)

    left = canvas.MARGIN + _draw_scales(axes) / figure.bbox.width
    axes.set_position((left, _BOTTOM, 1 - 1.5 * canvas.MARGIN - left, _TOP - _BOTTOM))
    levels = [
        (inputs.stop, "Stop", canvas.STOP, valuation.at_stop_usd * size),
        (inputs.entry, "Entry", canvas.ENTRY, None),
        (
            inputs.target,
            capital(target_name(valuation)),
            canvas.TARGET,
            valuation.at_target_usd * size,
        ),
    ]
    for level, place in zip(sorted(levels), _LABEL_PLACES, strict=True):
        _draw_level(axes, *level, place)

    canvas.draw_heading(figure, position_text(ticker, order), "")
    figure.legend(
        loc="lower left",
        ncols=2,
        frameon=False,
        labelcolor=canvas.TEXT,
        fontsize=15,
        handlelength=1.6,
        columnspacing=1,
        handletextpad=0.5,
        borderaxespad=0.3,
    )
    note = "Modelled" if order.contracts else "Modelled, 1 contract"
    figure.text(1 - canvas.MARGIN, 0.035, note, color=canvas.MUTED, size=15, ha="right")
    return figure


def _draw_scales(axes: "Axes") -> float:
    """Returns the width of the dollar scale, in pixels."""
    from matplotlib.ticker import MaxNLocator

    for axis, bins in ((axes.xaxis, 6), (axes.yaxis, 8)):
        axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    axes.yaxis.set_major_formatter(lambda usd, _: show_result(usd) if round(usd, 2) else "$0")
    return canvas.draw_grid(axes, label_size=15)


def _draw_level(
    axes: "Axes", price: float, name: str, colour: str, usd: float | None, place: float
) -> None:
    low, high = axes.get_xlim()
    axes.axvline(price, color=colour, lw=1.6, linestyle="-" if usd is None else "--", zorder=1.5)
    leader = ([(price - low) / (high - low), place], [1, 1.09])
    axes.plot(*leader, color=colour, lw=1.6, transform=axes.transAxes, clip_on=False)
    label = f"{name} {show_price(price)}"
    if usd is not None:
        axes.plot(price, usd, "o", color=colour, markersize=11, zorder=3)
        label += f"\n{show_result(usd)}"
    axes.text(
        place,
        1.1,
        label,
        transform=axes.transAxes,
        ha="center",
        va="bottom",
        size=17,
        **canvas.label_style(colour),
    )

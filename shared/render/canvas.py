"""The figure and the colours that a card's pictures share. They suit a dark chat on a phone."""

import io
import logging
import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DPI = 150
MARGIN = 0.02  # A share of the figure's width.
BACKGROUND, TEXT, MUTED = "#1e1f22", "#f2f3f5", "#a3a9b2"
UP, DOWN = "#2aa99b", "#e0605c"
ENTRY, STOP, TARGET = "#7db7ff", "#ff8a80", "#6fe09a"

_INCHES = (8, 5.4)
_GRID = "#313338"

_drawing = threading.Lock()  # matplotlib's settings and font cache belong to the whole process.


def to_png(lay_out: Callable[[], "Figure"]) -> bytes:
    """It blocks, so call it in a thread."""
    # With no writable home matplotlib uses a temporary folder, and warns about it on stderr.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    with _drawing:
        import matplotlib

        with matplotlib.rc_context():
            matplotlib.rcdefaults()  # Ignore the machine's matplotlibrc.
            matplotlib.rcParams.update({"text.parse_math": False, "font.size": 14})
            png = io.BytesIO()
            lay_out().savefig(png, format="png")
            return png.getvalue()


def blank_figure() -> "Figure":
    """The same figure each time, because each holds 4 MB until a full garbage collection."""
    figure = _figure()
    figure.clear()
    return figure


def draw_heading(figure: "Figure", title: str, caption: str) -> None:
    """The title shrinks until it fits beside the caption."""
    left = figure.text(MARGIN, 0.915, title, color=TEXT, size=21, weight="bold")
    right = figure.text(1 - MARGIN, 0.915, caption, color=MUTED, ha="right")
    room = right.get_window_extent().x0 - 2 * MARGIN * figure.bbox.width
    left.set_fontsize(21 * min(1, room / left.get_window_extent().width))


def draw_grid(axes: "Axes", label_size: int = 13) -> float:
    """Style the scales. Returns the width of the vertical one, in pixels."""
    axes.tick_params(colors=MUTED, length=0, pad=7, labelsize=label_size)
    axes.grid(color=_GRID, linewidth=0.8)
    axes.set_axisbelow(True)
    axes.set_frame_on(False)
    return max(label.get_window_extent().width for label in axes.get_yticklabels()) + 7 * DPI / 72


def label_style(colour: str) -> dict[str, Any]:
    """Dark text in a coloured box."""
    box = {"boxstyle": "round,pad=0.28", "facecolor": colour, "linewidth": 0}
    return {"color": BACKGROUND, "weight": "bold", "bbox": box}


@cache
def _figure() -> "Figure":
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=_INCHES, dpi=DPI, facecolor=BACKGROUND)
    FigureCanvasAgg(figure)
    return figure

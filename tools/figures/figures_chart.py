"""Draws speedups as bars on a logarithmic axis, in SVG."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 720, 260, 50, 50, 30
BAR, ROW, HEADING, LEGEND_LINE, MARGIN = 13, 32, 26, 19, 8
COLOURS = "#1f6fb4", "#e0a060"
TICKS = 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64

Speedups = tuple[float, float | None]  # measured, and projected


def times(speedup: float | None) -> str:
    if speedup is None:
        return "-"
    decimals = 0 if speedup >= 10 else 1 if speedup >= 1.2 else 2
    return f"{speedup:.{decimals}f}x"


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def bar(left: float, top: float, width: float, colour: str) -> str:
    return f'<rect x="{left:.0f}" y="{top:.0f}" width="{max(width, 1):.0f}" height="{BAR}" fill="{colour}"/>'


def draw(legends: tuple[str, str], groups: dict[str, dict[str, Speedups]]) -> str:
    """`groups` maps each heading to its jobs. A bar starts at 1, which is no gain."""
    speedups = [
        1.0,
        2.0,
        *(speedup for jobs in groups.values() for pair in jobs.values() for speedup in pair if speedup),
    ]
    low, high = math.log2(min(speedups)), math.log2(max(speedups))

    def x(speedup: float) -> float:
        return LEFT + (math.log2(speedup) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    ticks = [tick for tick in TICKS if low <= math.log2(tick) <= high]
    svg = []
    for index, legend in enumerate(legends):
        line = MARGIN + LEGEND_LINE * index
        svg += [bar(LEFT, line, BAR, COLOURS[index]), label(LEFT + BAR + 6, line + BAR - 2, legend)]
    top = TOP
    for heading, jobs in groups.items():
        svg.append(f'<g font-weight="bold">{label(MARGIN, top + HEADING - MARGIN, heading)}</g>')
        top += HEADING
        svg += [f'<path d="M{x(tick):.0f} {top}v{ROW * len(jobs)}" stroke="#ddd"/>' for tick in ticks]
        for job, pair in jobs.items():
            shown = [speedup for speedup in pair if speedup]
            first = top + (ROW - BAR * len(shown)) / 2
            svg.append(label(LEFT - 10, top + ROW / 2 + 4, job, "end"))
            for index, speedup in enumerate(shown):
                left, right = sorted((x(1), x(speedup)))
                svg.append(bar(left, first + BAR * index, right - left, COLOURS[index]))
                svg.append(label(right + 5, first + BAR * (index + 1) - 2, times(speedup)))
            top += ROW
    svg += [label(x(tick), top + LEGEND_LINE, f"{tick:g}x", "middle") for tick in ticks]
    height = top + BOTTOM
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" style="font: 13px sans-serif">'
    return "\n".join([opening, f'<rect width="{WIDTH}" height="{height}" fill="white"/>', *svg, "</svg>", ""])

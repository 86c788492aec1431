"""Draws speedups as bars on a logarithmic axis, in SVG."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 720, 180, 50, 56, 34
BAR, ROW, LEGEND_LINE = 13, 34, 19
COLOURS = "#1f6fb4", "#e0a060"
TICKS = 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def bar(left: float, top: float, width: float, colour: str) -> str:
    return f'<rect x="{left:.0f}" y="{top:.0f}" width="{max(width, 1):.0f}" height="{BAR}" fill="{colour}"/>'


def draw(series: dict[str, dict[str, float]]) -> str:
    """`series` maps each of one or two legends to the speedup of every job. A bar starts at 1, which is no gain."""
    jobs = list(next(iter(series.values())))
    speedups = [1.0, 2.0, *(speedup for values in series.values() for speedup in values.values())]
    low, high = math.log2(min(speedups)), math.log2(max(speedups))
    bottom = TOP + ROW * len(jobs)
    height = bottom + BOTTOM

    def x(speedup: float) -> float:
        return LEFT + (math.log2(speedup) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" style="font: 13px sans-serif">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
    ]
    for tick in TICKS:
        if low <= math.log2(tick) <= high:
            svg.append(f'<path d="M{x(tick):.0f} {TOP}V{bottom}" stroke="#ddd"/>')
            svg.append(label(x(tick), bottom + LEGEND_LINE, f"{tick:g}x", "middle"))
    svg += [label(LEFT - 10, TOP + ROW * row + BAR + 4, job, "end") for row, job in enumerate(jobs)]
    for index, (legend, values) in enumerate(series.items()):
        line = 8 + LEGEND_LINE * index
        svg += [bar(LEFT, line, BAR, COLOURS[index]), label(LEFT + BAR + 6, line + BAR - 2, legend)]
        for row, job in enumerate(jobs):
            top = TOP + ROW * row + BAR * index
            left, right = sorted((x(1), x(values[job])))
            svg.append(bar(left, top, right - left, COLOURS[index]))
            svg.append(label(right + 5, top + BAR - 2, f"{values[job]:.1f}x"))
    return "\n".join([*svg, "</svg>", ""])

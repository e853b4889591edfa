"""Drawing one run as a chart."""

from pathlib import Path

from .harness import Times


def draw(times: Times, path: Path) -> None:
    """Plot, for each case, each peer's time over that of arrayns."""
    import matplotlib
    from matplotlib.figure import Figure

    names = sorted(times, key=lambda n: times[n]["the fastest peer"] / times[n]["arrayns"])
    figure = Figure((7, 1 + 0.2 * len(names)), layout="constrained")
    axes = figure.subplots()
    for peer, marker in (("numpy", "o"), ("torch", "^"), ("jax.numpy", "x")):
        rows = [row for row, name in enumerate(names) if peer in times[name]]
        ratios = [times[names[row]][peer] / times[names[row]]["arrayns"] for row in rows]
        axes.plot(ratios, rows, marker, label=peer)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="its time over ours: right of the line, arrayns is faster", ymargin=0.02)
    axes.grid(axis="y", color="0.9")
    axes.legend(loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)

"""Draw the learning curves of run folders, a panel for each task. Needs matplotlib."""

import argparse
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

from acres_env.policies.runs import read_curve, read_run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=Path("curves.png"))
    options = parser.parse_args()
    by_task = defaultdict(list)
    for folder in options.runs:
        by_task[read_run(folder).task].append(folder)
    rows = (len(by_task) + 2) // 3
    figure, panels = plt.subplots(rows, 3, figsize=(9, 2.3 * rows), layout="constrained")
    for panel, (task, folders) in zip(panels.flat, by_task.items(), strict=False):
        for folder in folders:
            curve = read_curve(folder)
            steps, returns = ([row[key] for row in curve] for key in ("steps", "val_return"))
            panel.plot([count / 1e6 for count in steps], returns, ".-", label=f"seed {read_run(folder).seed}")
        panel.set(title=task.title(), xlim=(0, None))
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False, fontsize="small", loc="lower right")
    figure.supxlabel("Million training steps", fontsize="medium")
    figure.supylabel("Return on the validation fields", fontsize="medium")
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()

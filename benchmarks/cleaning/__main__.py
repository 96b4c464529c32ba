"""Print each set's figures for each method, or draw its worst moments: `python -m benchmarks.cleaning --help`."""

import argparse
import math

from benchmarks.cleaning.evaluation import METHODS, best_trial, chosen_clips, trials
from benchmarks.cleaning.sheets import ORDERS, draw_worst
from benchmarks.common import print_table
from testbed.cleaning.clip import DataSet, Figures
from testbed.cleaning.ours import clean
from testbed.cleaning.sets import SETS


def report(data_set: DataSet, methods: list[str], fitting: bool, every_setting: bool) -> None:
    clips = chosen_clips(data_set, fitting)
    for split in dict.fromkeys(clip.split for clip in clips):
        own = [clip for clip in clips if clip.split == split]
        rows: dict[str, Figures] = {}
        for method in methods:
            tried = list(trials(data_set, own, method))
            for setting, figures in tried if every_setting or not tried else [best_trial(tried, method)]:
                rows[f"{method} ({setting})" if setting else method] = figures
        names = list(dict.fromkeys(name for row in rows.values() for name in row if not math.isnan(row[name])))
        cells = [[method, *(_cell(row.get(name, math.nan)) for name in names)] for method, row in rows.items()]
        if cells:
            print_table(f"{data_set.name} {split}".strip() + f", clips: {len(own)}", ["method", *names], cells)


def _cell(figure: float) -> str:
    return "" if math.isnan(figure) else str(figure) if isinstance(figure, int) else f"{figure:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cleaning", description="Measure cleaning.")
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"{', '.join(SETS)}. The default is all the quick ones.")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--fitting", action="store_true", help="Use only the fixed subset for fitting.")
    parser.add_argument("--every-setting", action="store_true", help="Show each setting of a peer, not only its best.")
    parser.add_argument("--draw", choices=ORDERS, help="Draw the moments that we leave most wrong, or harm most.")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sets if name not in SETS]:
        parser.error(f"there is no set {unknown[0]!r}; choose from {', '.join(SETS)}")
    for data_set in [SETS[name] for name in arguments.sets] or [each for each in SETS.values() if each.quick]:
        if not arguments.draw:
            report(data_set, arguments.methods, arguments.fitting, arguments.every_setting)
        elif clips := [clip for clip in chosen_clips(data_set, arguments.fitting) if clip.truth]:
            print(draw_worst(data_set.name, clips, [clean(clip) for clip in clips], arguments.draw))
        else:
            print(f"{data_set.name} has no true points to draw.")


if __name__ == "__main__":
    main()

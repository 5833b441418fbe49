"""The `partwise` command. Each subcommand imports what it needs, so `--help` is instant."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from partwise.errors import PartwiseError, listing


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.command is not _run:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        arguments.command(arguments, others)
    except (PartwiseError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="partwise",
        description="Turn an ensemble of simulation runs into a surrogate of their whole fields.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    configured = argparse.ArgumentParser(add_help=False)
    configured.add_argument("config", type=Path, metavar="CONFIG")
    configured.add_argument(
        "--directory",
        "-d",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="where results/ goes and relative paths start (default: here)",
    )

    init = commands.add_parser("init", help="write config.yaml, filled in from the data")
    init.add_argument(
        "data",
        nargs="*",
        metavar="DATA",
        help="files, a folder, or a pattern such as 'runs/{sample}/CASE' (default: generated data)",
    )
    init.add_argument("--output", "-o", type=Path, default=Path("config.yaml"), metavar="CONFIG")
    init.set_defaults(command=_init)

    run = commands.add_parser(
        "run",
        parents=[configured],
        allow_abbrev=False,
        help="train, evaluate and write the report",
        usage="%(prog)s CONFIG [--directory DIR] [--cores N] [any Snakemake option or target]",
        epilog="All else goes to Snakemake, such as --dry-run.",
    )
    run.add_argument("--cores", "-c", nargs="?", const="all", metavar="N", help="default: all")
    run.add_argument(
        "--profile",
        action="append",
        default=[],
        metavar="NAME",
        help="slurm submits the jobs to SLURM; name your site's own profile as well",
    )
    run.set_defaults(command=_run)

    predict = commands.add_parser("predict", help="predict the outputs of new runs")
    predict.add_argument(
        "surrogate", type=Path, metavar="SURROGATE", help="results/models/NAME/surrogate"
    )
    predict.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUTS",
        help="files or patterns, as in a config; NAME=FILE for a .npy file",
    )
    predict.add_argument(
        "--output",
        "-o",
        type=Path,
        required=True,
        metavar="OUT",
        help="netCDF or, by its ending, .UNRST for ResInsight or .vtkhdf or .pvd for ParaView",
    )
    predict.add_argument(
        "--at",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="a DeepONet's other coordinates: time=0.25,0.5 or x=FIRST:LAST:COUNT, or a file",
    )
    predict.add_argument(
        "--interval",
        type=float,
        metavar="SHARE",
        help="0.9 adds NAME_lower and NAME_upper, which hold 90%% of true values",
    )
    predict.add_argument(
        "--code",
        action="append",
        default=[],
        metavar="FILE",
        help="run this file or module, which holds a feature that the surrogate needs",
    )
    predict.set_defaults(command=_predict)

    info = commands.add_parser("info", help="show what a surrogate takes and gives")
    info.add_argument("surrogate", type=Path, metavar="SURROGATE")
    info.add_argument("--config", action="store_true", help="print its resolved config instead")
    info.set_defaults(command=_info)

    clean = commands.add_parser(
        "clean", parents=[configured], help="delete the intermediates that a config does not use"
    )
    clean.add_argument("--dry-run", "-n", action="store_true", help="only list them")
    clean.set_defaults(command=_clean)
    return parser


def _init(arguments: argparse.Namespace, _: list[str]) -> None:
    from partwise.config.drafting import write_config

    print(write_config(arguments.data, arguments.output))


def _run(arguments: argparse.Namespace, options: list[str]) -> None:
    from partwise.workflow.launch import run_workflow

    run_workflow(arguments.config, arguments.directory, arguments.cores, arguments.profile, options)


def _info(arguments: argparse.Namespace, _: list[str]) -> None:
    from partwise.surrogate.description import config_text, describe
    from partwise.surrogate.model import load

    print((config_text if arguments.config else describe)(load(arguments.surrogate)))


def _predict(arguments: argparse.Namespace, _: list[str]) -> None:
    from partwise.surrogate.model import load
    from partwise.surrogate.outputs import predict_files
    from partwise.surrogate.places import typed_places

    surrogate, at = load(arguments.surrogate, arguments.code), typed_places(arguments.at)
    written = predict_files(surrogate, arguments.inputs, arguments.output, at, arguments.interval)
    print(f"Wrote {listing(written, 6)}.")


def _clean(arguments: argparse.Namespace, _: list[str]) -> None:
    from partwise.config.reading import read_config
    from partwise.storage import discard
    from partwise.workflow.cleaning import unused
    from partwise.workflow.ownership import new_run, owning
    from partwise.workflow.plan import Plan

    config = read_config([arguments.config])
    with contextlib.chdir(arguments.directory):
        paths = unused([Plan(config), Plan(config, conda=True)])
        if arguments.dry_run:
            print(*paths, f"Would delete {len(paths)} files and folders.", sep="\n")
            return
        with owning(new_run()) if paths else contextlib.nullcontext():
            for path in paths:
                discard(path)
        print(f"Deleted {len(paths)} files and folders.")

"""The `partwise` command. Each subcommand imports what it needs, so `--help` is instant."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from partwise.errors import PartwiseError, listing
from partwise.startup import collect_less


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # and so the process is ours
        collect_less()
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

    using = argparse.ArgumentParser(add_help=False)
    using.add_argument(
        "surrogate", type=Path, metavar="SURROGATE", help="results/models/NAME/surrogate"
    )
    using.add_argument(
        "--code",
        action="append",
        default=[],
        metavar="FILE",
        help="run this file or module, which holds a feature that the surrogate needs",
    )
    predict = commands.add_parser(
        "predict", parents=[using], help="predict the outputs of new runs"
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
        help="a part: time=30,60 or x=LOW..HIGH or x=FIRST:LAST:COUNT, or a file of points",
    )
    predict.add_argument(
        "--interval",
        type=float,
        metavar="SHARE",
        help="0.9 adds NAME_lower and NAME_upper, which hold 90%% of true values",
    )
    predict.set_defaults(command=_predict)
    _add_studies(commands, using)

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


def _add_studies(commands: Any, using: argparse.ArgumentParser) -> None:
    """Options that have the names of a study's keys are those keys."""

    def study(kind: str, purpose: str) -> Callable[..., object]:
        parser = commands.add_parser(kind, parents=[using], help=purpose)
        parser.set_defaults(command=_study, kind=kind)
        add = parser.add_argument
        add("--output", "-o", type=Path, required=True, metavar="OUT.nc")
        add("--report", type=Path, metavar="OUT.html", help="also draw the result")
        add(
            "--prior",
            nargs="+",
            metavar="FILES",
            help="unsimulated runs, or a posterior (default: the training inputs' KLE)",
        )
        add(
            "--distribution",
            dest="distributions",
            action="append",
            metavar="NAME=FORM",
            help="of a scalar input, such as 'rate=uniform(1,2)', or its value",
        )
        add("--draws", type=int, metavar="N")
        add("--seed", type=int, default=0, metavar="N")
        if kind != "sensitivity":
            add(
                "--no-errors",
                dest="errors",
                action="store_false",
                help="leave out the surrogate's own error",
            )
        return add

    add = study("monte-carlo", "find the outputs' distribution over a prior")
    add("--percentiles", nargs="+", type=float, metavar="P", help="default: 10 50 90")
    for key, meaning in {
        "exceed": "map the probability of exceeding these values",
        "plume": "the saturation above which a cell is in the plume",
        "buildup": "the rise in pressure that counts for the area of review",
    }.items():
        add(f"--{key}", action="append", metavar="OUTPUT=VALUE", help=meaning)
    add("--initial", metavar="VALUE", help="the initial pressure, or its input")
    add(
        "--quantity",
        dest="quantities",
        action="append",
        metavar="FILE.py:FUNCTION",
        help="your own, of one run's Dataset",
    )
    study("sensitivity", "find the Sobol indices of the scalar inputs")
    add = study("match", "condition the inputs and the outputs on observations")
    add("observations", metavar="OBSERVATIONS.csv")
    add("--members", type=int, metavar="N", help="default: 200")
    add("--write-members", type=Path, metavar="DIR", help="as GRDECL and CSV, to simulate again")


def _init(arguments: argparse.Namespace, _: list[str]) -> None:
    from partwise.drafting import write_config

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
    from partwise.surrogate.places import typed_places
    from partwise.surrogate.writing.files import predict_files

    surrogate, at = load(arguments.surrogate, arguments.code), typed_places(arguments.at)
    written = predict_files(surrogate, arguments.inputs, arguments.output, at, arguments.interval)
    print(f"Wrote {listing(written, 6)}.")


def _study(arguments: argparse.Namespace, _: list[str]) -> None:
    from partwise.studies.command import study_files
    from partwise.surrogate.model import load

    options = vars(arguments)
    surrogate = load(options.pop("surrogate"), options.pop("code"))
    kind, seed, *paths = (
        options.pop(key, None) for key in ("kind", "seed", "output", "report", "write_members")
    )
    del options["command"]
    print(f"Wrote {listing(study_files(surrogate, kind, options, seed, *paths))}.")


def _clean(arguments: argparse.Namespace, _: list[str]) -> None:
    from partwise.config.reading import read_config
    from partwise.storage import discard
    from partwise.workflow.cleaning import unused
    from partwise.workflow.ownership import new_run, owning

    config, file = read_config([arguments.config]), arguments.config.resolve()
    with contextlib.chdir(arguments.directory):
        paths = unused(config, file)
        if arguments.dry_run:
            print(*paths, f"Would delete {len(paths)} files and folders.", sep="\n")
            return
        with owning(new_run()) if paths else contextlib.nullcontext():
            for path in paths:
                discard(path)
        print(f"Deleted {len(paths)} files and folders.")

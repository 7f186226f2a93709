"""The `beltsite` command."""

import os
import sys

from apps.common.engine.errors import InputError
from beltsite import __version__

USAGE = """\
usage: beltsite COMMAND [--help]

Run a site
  up               set up and run everything; --demo runs a simulated plant
  serve            run one part of a site against external servers
  load_plant       create or update the plant from a plant file
  dump_plant       print the plant as a plant file
  import_readings  store the readings in a CSV or XLSX file
  create_token     print a new API token
  changepassword   set a user's password
  backup, restore  save a whole site to one file, and bring it back

Work on files, with no site
  measure          belt deviation in a video or in pictures
  ranges           correctable range of each frame setting
  forecast         forecast or backtest a column of a table
  anomalies        mark the unusual rows of a table
  flow             outflow of each conveyor of a network

`beltsite help` lists every command."""


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "beltsite.settings"
    command, *arguments = sys.argv[1:] or ["--help"]
    try:
        _run(command, arguments)
    except InputError as error:
        sys.exit(f"beltsite {command}: {error}")
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(command: str, arguments: list[str]) -> None:
    # The launcher stays free of Django: it chooses the data folder that Django's settings are read from.
    if command in ("-h", "--help"):
        print(USAGE)
    elif command == "--version":
        print(__version__)
    elif command == "up":
        from beltsite.launcher import up

        up.main(arguments)
    elif command == "serve":
        from beltsite.launcher import parts

        parts.main(arguments)
    else:
        _run_django(command, arguments)


def _run_django(command: str, arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    from beltsite.datadir import DataDir

    try:
        execute_from_command_line(["beltsite", command, *arguments])
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", None):
            raise
        raise InputError(
            f"the database of the site in {DataDir.chosen().path} does not answer. "
            "Start the site with `beltsite up`, or set BELTSITE_DATA_DIR to the folder of a running one."
        ) from error

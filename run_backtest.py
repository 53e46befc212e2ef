"""The same program as the installed `modewalk` command."""

import sys

try:
    from modewalk.app.cli import main
except ModuleNotFoundError:
    from install import run_in_environment

    sys.exit(run_in_environment(["-m", "modewalk", *sys.argv[1:]]))

if __name__ == "__main__":
    sys.exit(main())

"""`matchrep submit` as a script. It takes the same arguments."""

import sys

from pipeline.cli.main import main

sys.argv.insert(1, "submit")
main()

"""``python -m micro_rt``."""

import sys

from micro_rt.cli import main

if __name__ == "__main__":
    sys.exit(main())

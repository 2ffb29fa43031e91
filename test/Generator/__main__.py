"""The command line: python -m Generator --first SEED --count N."""

import argparse
import sys
import tempfile
from pathlib import Path

from Generator import campaign


def main() -> int:
    parser = argparse.ArgumentParser("python -m Generator", description="Checks generated graphs.")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="default: 0")
    parser.add_argument("--count", type=int, default=100, metavar="N", help="default: 100")
    options = parser.parse_args()
    if options.first < 0 or options.count < 1:
        parser.error("--first must be at least 0, and --count at least 1")
    seeds = range(options.first, options.first + options.count)
    folder, failed = Path(tempfile.mkdtemp(prefix="inlay-graphs-")), 0
    for failure in campaign.run(seeds, folder):
        print(failure, flush=True)
        failed += len(failure.seeds)
    if not failed:
        folder.rmdir()
    print(f"seeds {seeds[0]} to {seeds[-1]}: {len(seeds) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

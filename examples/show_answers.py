"""Prints the likeliest class in each of a classifier's outputs, which inlay-run wrote."""

import argparse

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", nargs="+", help=".npy files of probabilities")
    answers = [np.load(path) for path in parser.parse_args().outputs]
    print("   ".join(f"class {answer.argmax()} ({answer.max():4.0%})" for answer in answers))


if __name__ == "__main__":
    main()

import argparse
import sys
from collections import Counter


def main():
    parser = argparse.ArgumentParser(description="Print the commonest words of stdin.")
    parser.add_argument("-n", "--number", type=int, default=10, help="how many words to print")
    args = parser.parse_args()
    words = sys.stdin.read().split()
    for word, count in Counter(words).most_common(args.number):
        print(count, word)


if __name__ == "__main__":
    main()

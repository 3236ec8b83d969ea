"""Answers each number with its prime factors.

    seq 2 1000 | tender map --local --inputs - --upload examples/factor.py -- python3 factor.py
"""
import sys
from collections.abc import Iterator


def factors(n: int) -> Iterator[int]:
    divisor = 2
    while divisor * divisor <= n:
        while n % divisor == 0:
            yield divisor
            n //= divisor
        divisor += 1
    if n > 1:
        yield n


# A line that is no number ends the program. Tender finds that line, and fails it alone.
for line in sys.stdin:
    print(*factors(int(line)))

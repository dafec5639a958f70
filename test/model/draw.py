import random
from collections import Counter
from itertools import count

ODD_SUFFIXES = [" x", ".y", '"', "'", "/..", "É語", "_" * 70]


class Draw(random.Random):
    """A run's only source of chance. When `cautious`, it avoids what the official extension gets wrong or refuses."""

    def __init__(self, seed, cautious, catalog_kind):
        super().__init__(seed)
        self.cautious = cautious
        # The official extension garbles inlined structs on the other catalogs.
        self.structs = not cautious or catalog_kind == "duckdb"
        self.types = Counter()
        self.operations = Counter()
        self.transactions = Counter()
        self.numbers = count(1)

    def chance(self, probability):
        return self.random() < probability

    def name(self, prefix):
        odd = not self.cautious and self.chance(0.15)
        return f"{prefix}{next(self.numbers)}{self.choice(ODD_SUFFIXES) if odd else ''}"

"""Genes in the words that a model would choose are found for problems in ours. The genes are model-written."""

import json

import numpy as np

from pipeline.envs.swarm.genes import Gene, Library
from pipeline.envs.swarm.questions.kinds import KINDS
from tests.envs.swarm.floor import Floor

GENES = {
    1: (
        "Totals of a steadily growing weekly amount",
        "arithmetic series,sum formula",
        "Use n/2 times (first + last).",
    ),
    2: (
        "Fitting people into vehicles",
        "ceiling division,capacity",
        "Divide the passengers by the seats; round up.",
    ),
    4: (
        "Two overlapping groups",
        "venn diagram,set theory",
        "Take off those in neither, then find the overlap.",
    ),
    5: ("Ordering puzzles", "ranking,transitivity", "Chain the before and after clues into one line."),
    6: ("Knights and knaves", "truth tellers,deduction", "Start from the known honest person and propagate."),
    7: (
        "Counting multiples in a range",
        "inclusion-exclusion,lcm",
        "Add both floors, less those divisible by the lcm.",
    ),
    8: (
        "Huge exponents modulo n",
        "modular arithmetic,euler theorem",
        "Square repeatedly, keeping only remainders.",
    ),
    9: (
        "Grid walks with a forbidden point",
        "lattice paths,binomial coefficients",
        "All routes less those through it.",
    ),
    10: (
        "The number of factors",
        "prime factorisation,tau function",
        "Multiply the exponents plus one for the divisors.",
    ),
    13: (
        "Circuits",
        "ohm's law,equivalent resistance",
        "Reduce the parallel pair first, then divide the voltage.",
    ),
}
LIBRARY = Library(
    Gene(id=f"G{kind}", applies_when=when, keywords=words.split(","), strategy=strategy)
    for kind, (when, words, strategy) in GENES.items()
)


def found(search):
    texts = {kind: KINDS[kind].pose(KINDS[kind].draw(np.random.default_rng(0)))[0] for kind in GENES}
    return sum(f"G{kind}" in [gene.id for gene in search(text, 2)] for kind, text in texts.items())


def test_ranked_search_finds_genes_whose_keywords_the_task_does_not_hold():
    assert found(LIBRARY.ranked) == 9
    assert LIBRARY.ranked("What is the capital of Peru?", 2) == []


def test_a_gene_is_found_by_the_task_that_it_came_from_and_a_failing_one_sinks():
    floor = Floor(2)
    floor.claim("a", "q1")
    floor.do("a", "publish_gene", applies_when="Calendars", keywords=["trivia"], strategy="Recite names.")
    floor.report("a", "q1", "7")
    floor.solve("b", "q1.v1", "7")
    assert [gene["strategy"] for gene in floor.claim("c", "q2")["genes"]] == ["Recite names."]
    assert len(json.loads(floor.do("c", "find_genes", query="calendar"))) == 1
    twins = [
        Gene(id=f"G{n}", applies_when="Sums", keywords=[], strategy=f"Way {n}", failed=2 - n) for n in (1, 2)
    ]
    assert [gene.id for gene in Library(twins).ranked("a sum", 2)] == ["G2", "G1"]

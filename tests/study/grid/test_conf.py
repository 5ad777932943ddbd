import pytest
from omegaconf import OmegaConf

from pipeline.core.errors import InputError
from pipeline.study.grid.conf import Conf, interpolate


def composed(folder, **studies):
    (folder / "study").mkdir(exist_ok=True)
    for name, text in studies.items():
        (folder / f"study/{name}.yaml").write_text(text)
    return Conf(folder).compose({"study": "mine"})[1]


def tower(level):
    """Nine levels, each of which repeats the one below nine times."""
    return "l0: &l0 x\n" + "".join(f"l{i + 1}: &l{i + 1} {level(f'l{i}')}\n" for i in range(9))


ALIASES = tower(lambda below: f"[{f'*{below},' * 9}]")
REFERENCES = {
    "text": tower(lambda below: f"${{{below}}}" * 9),
    "lists": tower(lambda below: str([f"${{{below}}}"] * 9)),
    "resolvers": tower(lambda below: f"${{oc.select:{below},none}}" * 9),
    "long": f"l0: {'x' * 10_000}\nl9: {'${l0}' * 101}",
}


def test_a_study_keeps_hydras_headers_lists_and_types(tmp_path):
    tree = composed(
        tmp_path,
        mine="defaults: [/env: lab, money, seeds@seed, empty, _self_]\nallow_new_endpoint: No",
        money="# @package budget\nusd: 1e2",
        seeds="[3, 4]",
        empty="",
    )
    assert (tree["budget"]["usd"], tree["seed"], tree["allow_new_endpoint"]) == (100.0, [3, 4], False)


@pytest.mark.parametrize(
    ("studies", "message"),
    [
        ({"mine": ALIASES}, "mine.yaml, line 6: aliases"),
        ({"mine": "defaults: [base]", "base": ALIASES}, "base.yaml, line 6: aliases"),
        ({"mine": "defaults: [base]", "base": "reps: 1\nreps: 2"}, "base.yaml, line 2: 'reps' is given"),
        ({"mine": "reps 3"}, "mine.yaml must hold `key: value` lines"),
        ({"mine": "description: ${a"}, "mine.yaml: description: .* close every"),
        ({"mine": "defaults: [base, _self_]\nl9: x", "base": REFERENCES["text"]}, "mine.yaml: .* references"),
        (
            {"mine": "defaults: [f0]", "f9": "a: 1"}
            | {f"f{i}": f"defaults: {[f'f{i + 1}@p{j}' for j in range(9)]}" for i in range(9)},
            "mine.yaml: `defaults` lists include more than 200 files",
        ),
    ],
)
def test_a_bad_study_is_refused_with_the_file_at_fault(tmp_path, studies, message):
    with pytest.raises(InputError, match=message):
        composed(tmp_path, **studies)


@pytest.mark.parametrize("kind", REFERENCES)
def test_references_that_multiply_are_refused(tmp_path, kind):
    with pytest.raises(InputError, match=r"Cannot resolve l\d.* more than 2,000 references or"):
        interpolate(composed(tmp_path, mine=REFERENCES[kind]))


def test_the_limit_leaves_other_users_of_omegaconf_alone():
    assert interpolate({"a": [1], "b": "${a}"})["b"] == [1]
    assert OmegaConf.create(REFERENCES["long"]).l9 == "x" * 1_010_000
